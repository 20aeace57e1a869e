#include "ops/pooling.hpp"

#include "convoy/ops.hpp"
#include "graph/trace.hpp"
#include "ops/checks.hpp"

namespace convoy {
namespace detail {

TensorType Pooling::pooled(const TensorType& x) const {
  require_float(x, "input");
  require_rank(x, 4, "input");
  const auto [p, q] = window.slide(x, size, ceil_mode);
  if (2 * window.padding[0] > size[0] || 2 * window.padding[1] > size[1]) {
    fail<ShapeError>("padding of {}x{} is more than half of the {}x{} window", window.padding[0],
                     window.padding[1], size[0], size[1]);
  }
  return {x.dtype, {x.dim(0), x.dim(1), p, q}};
}

Types MaxPool::infer(const TensorType& x) const {
  const TensorType y = pooled(x);
  return {y, y.with_dtype(slot_type())};
}

void MaxPool::gradient(Backward& back, const Tensor& x, const Tensor& dy) const {
  back.add(x, apply_op(MaxPoolGrad{{*this, x.shape()}}, dy, back.output(1)));
}

void AvgPool::gradient(Backward& back, const Tensor& x, const Tensor& dy) const {
  back.add(x, apply_op(AvgPoolGrad{{*this, x.shape()}, count_padding}, dy));
}

TensorType PoolIndices::infer(const TensorType& slots, const TensorType& x) const {
  require_type(slots, pooled(x).with_dtype(slot_type()), "the slot tensor", x);
  return slots.with_dtype(DType::i64);
}

TensorType Unpool::infer(const TensorType& values, const TensorType& indices,
                         const TensorType& like) const {
  require_pictures(values);
  require_pictures(like);
  require_type(indices, values.with_dtype(DType::i64), "the index tensor", values);
  return {values.dtype, {values.dim(0), values.dim(1), like.dim(2), like.dim(3)}};
}

void Unpool::gradient(Backward& back) const {
  const Tensors& operands = back.inputs();
  if (back.wants(operands[0]))
    back.add(operands[0], apply_op(TakePixels{}, back.dy(), operands[1]));
}

Types AdaptiveMaxPool::infer(const TensorType& x) const {
  require_pictures(x);
  Window{}.validate(size);
  const TensorType y(x.dtype, {x.dim(0), x.dim(1), size[0], size[1]});
  return {y, y.with_dtype(DType::i64)};
}

void AdaptiveMaxPool::gradient(Backward& back, const Tensor& x, const Tensor& dy) const {
  back.add(x, apply_op(AdaptiveMaxPoolGrad{x.shape()}, dy, back.output(1)));
}

}  // namespace detail

using namespace detail;

namespace {

Pooling pooling_of(Pair window, const PoolOptions& options) {
  const Pair stride = options.stride == Pair{} ? window : options.stride;
  return {window, {stride, options.padding}, options.ceil_mode};
}

}  // namespace

Tensor avg_pool2d(const Tensor& x, Pair window, const PoolOptions& options) {
  return apply_op(AvgPool{pooling_of(window, options), options.count_padding}, x);
}

Maxima max_pool2d_with_indices(const Tensor& x, Pair window, const PoolOptions& options) {
  const Pooling pooling = pooling_of(window, options);
  const Tensors results = apply_all(MaxPool{pooling}, {x});
  return {results[0], apply_op(PoolIndices{pooling}, results[1], x)};
}

Tensor max_unpool2d(const Tensor& values, const Tensor& indices, const Tensor& like) {
  return apply_op(Unpool{}, values, indices, like);
}

Tensor adaptive_max_pool2d(const Tensor& x, Pair size) {
  return apply_op(AdaptiveMaxPool{size}, x);
}

Tensor global_max_pool2d(const Tensor& x) { return adaptive_max_pool2d(x, 1); }

Tensor max_pool2d(const Tensor& x, Pair window, const PoolOptions& options) {
  return apply_op(MaxPool{pooling_of(window, options)}, x);
}

}  // namespace convoy
