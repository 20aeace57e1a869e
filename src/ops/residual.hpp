// The end of a residual block in training: relu(batch_norm(x) + shortcut), where the shortcut may
// have a batch norm of its own. Fusion makes these operators. The backward pass learns where relu
// let a value through from one bit of each.
#pragma once

#include "graph/op.hpp"

namespace convoy::detail {

struct ResidualEnd {
  /// The channels of x must be a multiple of this.
  static constexpr int64_t signs_in_byte = 8;
  bool normalizes_shortcut = false;

  void attributes(auto& visit) { visit("normalizes_shortcut", normalizes_shortcut); }
  [[nodiscard]] size_t norms() const { return normalizes_shortcut ? 2 : 1; }
};

/// Operands: x, the shortcut, and then the statistics, weight and bias of each norm.
/// Gives y and the signs.
struct ResidualForward : ResidualEnd {
  static constexpr std::string_view name = "residual";

  [[nodiscard]] Types infer(TypeSpan operands) const {
    return {operands[0], {DType::u8, {operands[0].size() / signs_in_byte}}};
  }
};

/// Operands: dy, the signs, the input and the statistics of each norm, and perhaps a further term
/// of dy. Gives the gradient ahead of relu, and then the results of BatchNormSums for each norm.
struct ResidualGrad : ResidualEnd {
  static constexpr std::string_view name = "residual_grad";

  [[nodiscard]] Types infer(TypeSpan operands) const {
    Types results(1 + 2 * norms(), {DType::f32, {operands[0].dim(1)}});
    results[0] = operands[0];
    return results;
  }
};

}  // namespace convoy::detail
