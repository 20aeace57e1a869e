// Whether changed samples spoil a nearest-neighbour classifier of the unchanged ones.
#pragma once

#include <vector>

#include "convoy/tensor.hpp"

namespace convoy::detail {

struct ProbeSamples {
  /// f32[N, F] on the CPU.
  Tensor features;
  /// From 0.
  std::vector<int64_t> classes;
  /// Samples of one source, such as a picture, are never each other's neighbours.
  std::vector<int64_t> sources;
};

/// Whether the changed samples of one class come to look like another. Each of `changed` has the
/// features of all the samples, after a change that is meant to keep their classes.
bool confuses_classes(const ProbeSamples& samples, const Tensors& changed);

}  // namespace convoy::detail
