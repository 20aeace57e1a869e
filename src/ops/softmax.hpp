// Softmax along the axis that is stored innermost. Along any other, it is a composition.
#pragma once

#include "graph/op.hpp"

namespace convoy::detail {

struct SoftmaxRows {
  bool logarithm = false;

  void attributes(auto& visit) { visit("logarithm", logarithm); }
  [[nodiscard]] static int axis_of(const TensorType& x) {
    return stored_axis(x.rank(), x.rank() - 1);
  }
  [[nodiscard]] static int64_t row_length(const TensorType& x) { return x.dim(axis_of(x)); }
};

struct RowSoftmax : SoftmaxRows {
  static constexpr std::string_view name = "row_softmax";
  static constexpr Precision precision = Precision::full;
  [[nodiscard]] TensorType infer(const TensorType& x) const { return x; }
  void gradient(Backward& back, const Tensor& x, const Tensor& dy) const;
};

struct RowSoftmaxGrad : SoftmaxRows {
  static constexpr std::string_view name = "row_softmax_grad";
  static constexpr Precision precision = Precision::full;
  [[nodiscard]] TensorType infer(const TensorType& y, const TensorType& /*dy*/) const { return y; }
};

using SoftmaxOps = OpList<RowSoftmax, RowSoftmaxGrad>;

}  // namespace convoy::detail
