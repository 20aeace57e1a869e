#include "ops/convert.hpp"

#include "convoy/ops.hpp"
#include "graph/trace.hpp"
#include "ops/checks.hpp"
#include "ops/collective.hpp"

namespace convoy {
namespace detail {

Types NarrowAll::infer(TypeSpan operands) const {
  Types results;
  for (const TensorType& operand : operands) results.push_back(operand.with_dtype(DType::bf16));
  return results;
}

TensorType Reshape::infer(const TensorType& x) const {
  // Kept axes stay out of both products, so that an empty batch still settles a -1.
  Shape result = shape;
  Shape given = x.shape;
  Shape wanted = shape;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 0 || literal) continue;
    if (axis >= given.size()) fail<ShapeError>("{} has no axis {} to keep", x, axis);
    result[axis] = given[axis];
    given[axis] = wanted[axis] = 1;
  }
  const auto open = std::ranges::find(wanted, -1);
  if (open != wanted.end()) {
    *open = 1;
    const int64_t rest = std::max<int64_t>(TensorType(x.dtype, wanted).size(), 1);
    result[open - wanted.begin()] = TensorType(x.dtype, given).size() / rest;
  }
  TensorType type(x.dtype, result);
  if (type.size() != x.size()) {
    fail<ShapeError>("the {} elements of {} do not fill {}", x.size(), x, to_string(shape));
  }
  return type;
}

Tensor Reshape::across_ranks(const Tensors& operands) const {
  const Tensor& x = operands[0];
  if (x.rank() == 0 || x.size() == 0 || !Trace::current()->is_split(x)) return {};
  const TensorType result = infer(type_of(x));
  const bool keeps_samples_in_rows = result.rank() > 0 && result.dim(0) % x.dim(0) == 0;
  if (!keeps_samples_in_rows) refuse_to_mix_samples(name);
  return {};
}

void Reshape::gradient(Backward& back, const Tensor& x, const Tensor& dy) const {
  back.add(x, reshape_exactly(dy, x.shape()));
}

TensorType Alias::infer(const TensorType& x) const {
  TensorType type(x.dtype, shape);
  type.foreign_strides = strides;
  return type;
}

void Alias::gradient(Backward& back, const Tensor& x, const Tensor& dy) const {
  back.add(x, apply_op(Alias{x.shape()}, dy));
}

Tensor reshape_exactly(const Tensor& x, const Shape& shape) {
  return x.shape() == shape ? x : apply_op(Reshape{shape, true}, x);
}

}  // namespace detail

using namespace detail;

Tensor Tensor::to(DType dtype) const {
  return dtype == this->dtype() ? *this : apply_op(Convert{dtype}, *this);
}

Tensor Tensor::clone() const { return apply_op(Convert{dtype()}, *this); }

Tensor reshape(const Tensor& x, const Shape& shape) { return apply_op(Reshape{shape}, x); }

Tensor detach(const Tensor& x) { return apply_op(Detach{}, x); }

Tensor unflatten(const Tensor& x, const Shape& sample) {
  Shape shape = sample;
  shape.insert(shape.begin(), 0);
  return reshape(x, shape);
}

Tensor flatten(const Tensor& x) { return reshape(x, {0, -1}); }

}  // namespace convoy
