// The Encoding layer. With |r|^2 = |x|^2 - 2 x.c + |c|^2 and sum(a r) = sum(a x) - sum(a) c, both
// of its halves are matrix products.
#pragma once

#include "graph/op.hpp"

namespace convoy::detail {

/// Operands: x [N, D, H, W] or [N, D, L], codewords [K, D] and their scales [K].
struct Encode {
  static constexpr std::string_view name = "encoding";
  [[nodiscard]] TensorType infer(const TensorType& x, const TensorType& codewords,
                                 const TensorType& scale) const;
  [[nodiscard]] Tensor expand(bool training, const Tensors& operands) const;
};

/// Passes on its first operand, which is the layer's result, and gives that a gradient. The
/// composition's own would write three tensors as large as x, and this one writes one.
///
/// The further operands are those of Encode; the softmax [N, P, K]; and the squared distances in
/// two terms, |x|^2 as [N, P, 1] and the rest as [N, P, K].
struct Encoded {
  static constexpr std::string_view name = "encoded";
  static constexpr Precision precision = Precision::any;
  [[nodiscard]] TensorType infer(TypeSpan operands) const { return operands[0]; }
  void gradient(Backward& back) const;
};

using EncodingOps = OpList<Encoded>;

}  // namespace convoy::detail
