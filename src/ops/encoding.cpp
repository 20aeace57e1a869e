#include "convoy/ops.hpp"
#include "ops/checks.hpp"
#include "ops/operands.hpp"

namespace convoy {

using namespace detail;

// With |r|^2 = |x|^2 - 2 x.c + |c|^2 and sum(a r) = sum(a x) - sum(a) c, both halves are products.
Tensor encoding(const Tensor& x, const Tensor& codewords, const Tensor& scale) {
  if (!is_float(x.dtype()) || (x.rank() != 3 && x.rank() != 4))
    refuse("encoding", "input {} must be floats [N, D, H, W] or [N, D, L]", type_of(x));
  const auto suits = [&](const Tensor& parameter, const Shape& shape) {
    return parameter.shape() == shape && compute_type(parameter.dtype()) == compute_type(x.dtype());
  };
  if (!suits(scale, {scale.size()}) || !suits(codewords, {scale.size(), x.dim(1)}) ||
      scale.size() == 0) {
    refuse("encoding", "codewords {} and scale {} must be [K, D] and [K], for input {}",
           type_of(codewords), type_of(scale), type_of(x));
  }
  const Tensor pixels = x.rank() == 4 ? x : reshape(x, {0, 0, 0, 1});
  const Tensor c = widened(codewords), s = reshape(widened(scale), {-1, 1});
  // The squared norm dwarfs the rest, so it stays out of a product that may be in bfloat16.
  const Tensor logits =
      sum(square(widened(pixels)), {1}, true) * reshape(s, {1, -1, 1, 1}) +
      widened(conv2d(pixels, reshape(-2 * s * c, {0, 0, 1, 1}).to(x.dtype()), sum(s * c * c, {1})));
  const Tensor shares = softmax(logits).to(x.dtype());
  const Tensor sums =
      matmul(reshape(shares, {0, 0, -1}), permute(reshape(pixels, {0, 0, -1}), {0, 2, 1}));
  return (widened(sums) - reshape(sum(shares, {2, 3}), {0, 0, 1}) * c).to(x.dtype());
}

}  // namespace convoy
