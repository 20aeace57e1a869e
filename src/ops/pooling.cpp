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

}  // namespace detail

using namespace detail;

namespace {

Pooling pooling_of(Pair window, const PoolOptions& options) {
  const Pair stride = options.stride == Pair{} ? window : options.stride;
  return {window, {stride, options.padding}, options.ceil_mode};
}

}  // namespace

Tensor max_pool2d(const Tensor& x, Pair window, const PoolOptions& options) {
  return apply_op(MaxPool{pooling_of(window, options)}, x);
}

}  // namespace convoy
