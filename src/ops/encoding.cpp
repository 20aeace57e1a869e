#include "ops/encoding.hpp"

#include "convoy/ops.hpp"
#include "ops/checks.hpp"
#include "ops/convert.hpp"
#include "ops/linear.hpp"
#include "ops/operands.hpp"

namespace convoy {
namespace detail {
namespace {

/// [N, P, D], which a picture already is in memory.
Tensor pixels_as_rows(const Tensor& x) {
  const int64_t pixels = x.dim(2) * (x.rank() == 4 ? x.dim(3) : 1);
  return permute(reshape_exactly(x, {x.dim(0), x.dim(1), pixels}), {0, 2, 1});
}

Tensor as_one_matrix(const Tensor& stack) {
  return reshape_exactly(stack, {stack.dim(0) * stack.dim(1), stack.dim(2)});
}

}  // namespace

TensorType Encode::infer(const TensorType& x, const TensorType& codewords,
                         const TensorType& scale) const {
  require_float(x, "input");
  if (x.rank() != 3 && x.rank() != 4)
    fail<ShapeError>("input {} must be [N, D, H, W] or [N, D, L]", x);
  const int64_t count = dims<1>(scale, "scale")[0];
  if (count == 0) fail<ShapeError>("it needs at least one codeword");
  require_type(scale, {compute_type(x.dtype), {count}}, "the scale", x);
  require_type(codewords, {scale.dtype, {count, x.dim(1)}}, "the tensor of codewords", x);
  return {x.dtype, {x.dim(0), count, x.dim(1)}};
}

Tensor Encode::expand(bool, const Tensors& operands) const {
  const DType type = operands[0].dtype();
  const Tensor rows = pixels_as_rows(operands[0]);
  const Tensor &c = operands[1], &s = operands[2];
  const Tensor picture =
      operands[0].rank() == 4 ? operands[0] : reshape(operands[0], {0, 0, -1, 1});
  const Tensor products = pixels_as_rows(conv2d(picture, reshape(c, {0, 0, 1, 1}).to(type)));
  // The squared norm dwarfs the rest, which may be in bfloat16, so the two meet only when scaled.
  const Tensor norms = sum(square(widened(rows)), {2}, true);
  const Tensor rest = sum(square(c), {1}) - 2 * widened(products);
  const Tensor shares = softmax(norms * s + rest * s, 2).to(type);
  const Tensor sums = apply_op(StackedMatmul{{true, false}}, shares, rows);
  const Tensor result = widened(sums) - reshape(sum(shares, {1}), {0, 0, 1}) * c;
  return apply_all(Encoded{}, {detach(result.to(type)), operands[0], c, s, shares, norms, rest})
      .front();
}

void Encoded::gradient(Backward& back) const {
  const Tensors& operands = back.inputs();
  const Tensor &x = operands[1], &c = operands[2], &s = operands[3];
  const Tensor rows = pixels_as_rows(x), shares = widened(operands[4]), dy = back.dy();
  const Tensor of_shares = widened(apply_op(StackedMatmul{{false, true}}, rows, dy)) -
                           reshape(sum(widened(dy) * c, {2}), {0, 1, -1});
  const Tensor of_logits = shares * (of_shares - sum(shares * of_shares, {2}, true));
  const Tensor of_distances = of_logits * s, narrow = of_distances.to(x.dtype());
  if (back.wants(s)) back.add(s, sum(of_logits * operands[5] + of_logits * operands[6], {0, 1}));
  if (back.wants(c)) {
    const Tensor pulls = apply_op(Matmul{true, false}, as_one_matrix(narrow), as_one_matrix(rows));
    back.add(c, 2 * (reshape(sum(of_distances, {0, 1}), {-1, 1}) * c - widened(pulls)) -
                    sum(reshape(sum(shares, {1}), {0, 0, 1}) * widened(dy), {0}));
  }
  if (!back.wants(x)) return;
  const Tensor for_each_sample = apply_op(Broadcast{dy.shape()}, (-2 * c).to(x.dtype()));
  const Tensor mixed =
      apply_op(StackedMatmul{}, concat({operands[4], narrow}, 2), concat({dy, for_each_sample}, 1));
  const Tensor of_rows = widened(mixed) + 2 * sum(of_distances, {2}, true) * widened(rows);
  back.add(x, reshape_exactly(permute(of_rows.to(x.dtype()), {0, 2, 1}), x.shape()));
}

}  // namespace detail

Tensor encoding(const Tensor& x, const Tensor& codewords, const Tensor& scale) {
  return apply_op(detail::Encode{}, x, detail::widened(codewords), detail::widened(scale));
}

}  // namespace convoy
