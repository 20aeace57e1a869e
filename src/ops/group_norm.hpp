// Group norm of pictures, in passes over the planes. What lies between those passes has one value
// for each sample and channel, [N, C, 1, 1], and is left to ordinary operators.
#pragma once

#include "graph/op.hpp"

namespace convoy::detail {

/// Operands: x, another tensor like it, and a centre for each plane. Sums the other tensor times
/// x - centre down each column, to [N, C, 1, W].
struct CentredColumnSums {
  static constexpr std::string_view name = "centred_column_sums";
  static constexpr Precision precision = Precision::follows_first;
  static constexpr size_t data_operands = 2;
  /// Whether the other factor is x - centre too.
  bool squares = false;

  void attributes(auto& visit) { visit("squares", squares); }
  [[nodiscard]] TensorType infer(const TensorType& x, const TensorType&,
                                 const TensorType& centre) const {
    return {centre.dtype, {x.dim(0), x.dim(1), 1, x.dim(3)}};
  }
};

/// Operands: x, each plane's mean and inverse deviation, which are its group's, the weight and the
/// bias. Its gradient follows the path through the statistics too.
struct GroupNormApply {
  static constexpr std::string_view name = "group_norm_apply";
  static constexpr size_t data_operands = 1;
  int64_t groups = 1;

  void attributes(auto& visit) { visit("groups", groups); }
  [[nodiscard]] TensorType infer(TypeSpan operands) const { return operands[0]; }
  void gradient(Backward& back) const;
};

/// Operands: x, dy, and each plane's mean, gain, tilt and offset.
/// Gives dy * gain - (x - mean) * tilt - offset.
struct GroupNormInputGrad {
  static constexpr std::string_view name = "group_norm_input_grad";
  static constexpr Precision precision = Precision::follows_first;
  static constexpr size_t data_operands = 2;
  [[nodiscard]] TensorType infer(TypeSpan operands) const { return operands[0]; }
};

using GroupNormOps = OpList<CentredColumnSums, GroupNormApply, GroupNormInputGrad>;

/// Whether x is pictures whose columns are short enough for one thread to sum each.
bool suits_planes(const TensorType& x);
Tensor normalize_planes(const Tensor& x, int64_t groups, const Tensor& weight, const Tensor& bias,
                        double epsilon);

}  // namespace convoy::detail
