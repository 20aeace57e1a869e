#pragma once

#include <span>
#include <vector>

#include "convoy/tensor.hpp"

namespace convoy::detail {

/// Labelled pictures of one size, in the host's memory.
struct Samples {
  /// u8 or u16, [N, C, H, W].
  Tensor pictures;
  std::vector<int64_t> labels;

  [[nodiscard]] int64_t count() const { return std::ssize(labels); }
  /// One more than the largest label.
  [[nodiscard]] int64_t class_count() const;
  /// Tells this data set from others.
  [[nodiscard]] uint32_t fingerprint() const;
  [[nodiscard]] Samples select(const std::vector<int64_t>& indices) const;
};

struct HeldOut {
  Samples train;
  Samples validation;
};

/// Holds out the same fraction of each class, leaving every class a sample to train on. The choice
/// depends on the seed and the labels alone.
HeldOut hold_out(const Samples& samples, double fraction, uint64_t seed);

}  // namespace convoy::detail
