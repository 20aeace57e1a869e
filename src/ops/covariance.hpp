// Batch norm of z = x W^T, for a matrix x of pixels, without z. Its moments follow from the small
// matrix x^T x. Its gradient dz is linear in g, the gradient of the norm's result, and in z. So the
// products of dz with W and with x follow from those of g, and from small matrices.
//
// A pass makes these operators. In them W is [C, K], `sums` are those of x's channels, and H is
// W x^T x. "The norm" stands for its statistics, its weight, and the two results of BatchNormSums.
#pragma once

#include "graph/op.hpp"

namespace convoy::detail {

/// Operands: W, H and the sums. Gives z's ChannelMoments, in one part.
struct ProjectedMoments {
  static constexpr std::string_view name = "projected_moments";
  int64_t pixels = 0;

  void attributes(auto& visit) { visit("pixels", pixels); }
  [[nodiscard]] TensorType infer(TypeSpan operands) const {
    return {DType::f64, {1, operands[0].dim(0), 3}};
  }
};

/// Operands: W, g^T x, the sums of g and the statistics. Gives the gradient of the norm's weight.
struct ProjectedScaleGrad {
  static constexpr std::string_view name = "projected_scale_grad";
  [[nodiscard]] TensorType infer(TypeSpan operands) const { return operands[2]; }
};

/// Operands: W, g^T x, H, the sums and the norm. Gives dz^T x, which is W's gradient.
struct ProjectedWeightGrad {
  static constexpr std::string_view name = "projected_weight_grad";
  [[nodiscard]] TensorType infer(TypeSpan operands) const { return operands[0]; }
};

/// Operands: W and the norm. Gives A and B, for which dz W = g A + x W^T B + a constant.
struct ProjectedFilters {
  static constexpr std::string_view name = "projected_filters";
  [[nodiscard]] Types infer(TypeSpan operands) const { return {operands[0], operands[0]}; }
};

/// Operands: A, B, B^T W, the sums, z's moments and the norm. Gives that constant, [1, K, 1, 1].
/// It takes the matrices as they were rounded, so that their errors do not add up over the pixels.
struct ProjectedOffset {
  static constexpr std::string_view name = "projected_offset";
  [[nodiscard]] TensorType infer(TypeSpan operands) const {
    return {operands[3].dtype, {1, operands[3].size(), 1, 1}};
  }
};

using CovarianceOps = OpList<ProjectedMoments, ProjectedScaleGrad, ProjectedWeightGrad,
                             ProjectedFilters, ProjectedOffset>;

}  // namespace convoy::detail
