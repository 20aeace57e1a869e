#pragma once

#include "graph/op.hpp"

namespace convoy::detail {

/// Brings each of a sample's runs of channels to mean 0 and variance 1. Operands: x, and perhaps a
/// weight and a bias. What it expands into has sizes that are known only when it is applied.
struct GroupNorm {
  static constexpr std::string_view name = "group_norm";
  int64_t groups = 1;
  double epsilon = 1e-5;

  void attributes(auto& visit) {
    visit("groups", groups);
    visit("epsilon", epsilon);
  }
  [[nodiscard]] TensorType infer(TypeSpan operands) const;
  [[nodiscard]] Tensor expand(bool training, const Tensors& operands) const;
};

/// Stored whole, so that a classifier can be seen to end in one.
struct Softmax {
  static constexpr std::string_view name = "softmax";
  int64_t axis = 1;
  bool logarithm = false;

  void attributes(auto& visit) {
    visit("axis", axis);
    visit("logarithm", logarithm);
  }
  [[nodiscard]] TensorType infer(const TensorType& x) const;
  [[nodiscard]] Tensor expand(bool training, const Tensors& operands) const;
};

}  // namespace convoy::detail
