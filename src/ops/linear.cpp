#include "ops/linear.hpp"

#include "convoy/ops.hpp"
#include "graph/trace.hpp"
#include "ops/binary.hpp"
#include "ops/checks.hpp"
#include "ops/convert.hpp"
#include "ops/operands.hpp"
#include "ops/reduce.hpp"

namespace convoy {
namespace detail {
namespace {

template <class Product>
void differentiate_product(const Product& op, Backward& back, const Tensor& a, const Tensor& b,
                           const Tensor& dy) {
  const auto times = [](const Tensor& left, bool transpose_left, const Tensor& right,
                        bool transpose_right) {
    return apply_op(Product{Matmul{transpose_left, transpose_right}}, left, right);
  };
  if (back.wants(b)) {
    back.add(b, op.transpose_b ? times(dy, true, a, op.transpose_a)
                               : times(a, !op.transpose_a, dy, false));
  }
  if (back.wants(a)) {
    back.add(a, op.transpose_a ? times(b, op.transpose_b, dy, true)
                               : times(dy, false, b, !op.transpose_b));
  }
}

}  // namespace

TensorType last_matrix(const TensorType& x) {
  if (x.rank() < 2) fail<ShapeError>("{} holds no matrices", x);
  return {x.dtype, {x.shape.end() - 2, x.shape.end()}};
}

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
  differentiate_product(*this, back, a, b, dy);
}

TensorType StackedMatmul::infer(const TensorType& a, const TensorType& b) const {
  TensorType y = Matmul::infer(last_matrix(a), last_matrix(b));
  y.shape.insert(y.shape.begin(), a.dim(0));
  return {y.dtype, y.shape};
}

void StackedMatmul::gradient(Backward& back, const Tensor& a, const Tensor& b,
                             const Tensor& dy) const {
  differentiate_product(*this, back, a, b, dy);
}

TensorType BatchedMatmul::infer(const TensorType& a, const TensorType& b) const {
  require_float(a, "left operand");
  const TensorType matrix = Matmul{}.infer(last_matrix(a), last_matrix(b));
  const auto stack_of = [](const TensorType& x) {
    return TensorType(x.dtype, {x.shape.begin(), x.shape.end() - 2});
  };
  Shape shape = Broadcasting{}.infer(stack_of(a), stack_of(b)).shape;
  shape.insert(shape.end(), matrix.shape.begin(), matrix.shape.end());
  return {matrix.dtype, shape};
}

Tensor BatchedMatmul::expand(bool, const Tensors& operands) const {
  const Shape shape = infer(type_of(operands[0]), type_of(operands[1])).shape;
  const int64_t count = TensorType(DType::u8, {shape.begin(), shape.end() - 2}).size();
  const auto stacked = [&](const Tensor& x) {
    Shape whole = shape;
    std::copy(x.shape().end() - 2, x.shape().end(), whole.end() - 2);
    return reshape_exactly(x.shape() == whole ? x : apply_op(Broadcast{whole}, x),
                           {count, x.dim(-2), x.dim(-1)});
  };
  const Tensor a = stacked(operands[0]);
  return reshape_exactly(apply_op(StackedMatmul{}, a, stacked(operands[1])), shape);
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

Tensor matmul(const Tensor& a, const Tensor& b) {
  return std::max(a.rank(), b.rank()) > 2 ? apply_op(BatchedMatmul{}, a, b)
                                          : apply_op(Matmul{}, a, b);
}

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
