#include "ops/linear.hpp"

#include "convoy/ops.hpp"
#include "graph/trace.hpp"
#include "ops/checks.hpp"
#include "ops/convert.hpp"
#include "ops/operands.hpp"
#include "ops/reduce.hpp"

namespace convoy {
namespace detail {

TensorType Matmul::infer(const TensorType& a, const TensorType& b) const {
  auto [rows, inner] = dims<2>(a, "left operand");
  auto [other_inner, columns] = dims<2>(b, "right operand");
  if (transpose_a) std::swap(rows, inner);
  if (transpose_b) std::swap(other_inner, columns);
  if (inner != other_inner) {
    fail<ShapeError>("{} has {} values in a row, but {} takes {}", a, inner, b, other_inner);
  }
  return {common_dtype(a, b), {rows, columns}};
}

void Matmul::gradient(Backward& back, const Tensor& a, const Tensor& b, const Tensor& dy) const {
  if (back.wants(b)) {
    back.add(b, transpose_b ? apply_op(Matmul{true, transpose_a}, dy, a)
                            : apply_op(Matmul{!transpose_a, false}, a, dy));
  }
  if (back.wants(a)) {
    back.add(a, transpose_a ? apply_op(Matmul{transpose_b, true}, b, dy)
                            : apply_op(Matmul{false, !transpose_b}, dy, b));
  }
}

TensorType BiasAdd::infer(const TensorType& x, const TensorType& bias) const {
  require_type(bias, per_channel_type(x), "the bias", x);
  return x;
}

void BiasAdd::gradient(Backward& back, const Tensor& x, const Tensor& bias,
                       const Tensor& dy) const {
  if (back.wants(x)) back.add(x, dy);
  if (back.wants(bias)) back.add(bias, apply_op(channel_sum_of(type_of(x).rank()), dy));
}

Tensor add_bias(const Tensor& x, const Tensor& bias) {
  return bias.defined() ? apply_op(BiasAdd{}, x, widened(bias)) : x;
}

}  // namespace detail

using namespace detail;

Tensor matmul(const Tensor& a, const Tensor& b) { return apply_op(Matmul{}, a, b); }

Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias) {
  const Tensor rows = x.rank() > 2 ? flatten(x) : x;
  if (rows.rank() != 2 || weight.rank() != 2 || rows.dim(1) != weight.dim(1) ||
      x.dtype() != weight.dtype()) {
    refuse("linear",
           "input {} does not suit weight {}, which is [outputs, inputs] in the same type",
           type_of(x), type_of(weight));
  }
  return add_bias(apply_op(Matmul{false, true}, rows, weight), bias);
}

}  // namespace convoy
