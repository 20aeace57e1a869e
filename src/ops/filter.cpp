#include "ops/filter.hpp"

#include "convoy/ops.hpp"
#include "ops/checks.hpp"

namespace convoy {
namespace detail {

TensorType Blur::infer(const TensorType& x) const {
  require_pictures(x);
  return x;
}

// A symmetric circular filter is its own adjoint.
void Blur::gradient(Backward& back, const Tensor& x, const Tensor& dy) const {
  back.add(x, blur3x3(dy));
}

Types Median::infer(const TensorType& x) const {
  require_pictures(x);
  return {x, x.with_dtype(DType::u8)};
}

void Median::gradient(Backward& back, const Tensor& x, const Tensor& dy) const {
  back.add(x, apply_op(MedianGrad{}, dy, back.output(1)));
}

}  // namespace detail

Tensor blur3x3(const Tensor& x) { return detail::apply_op(detail::Blur{}, x); }

Tensor median3x3(const Tensor& x) { return detail::apply_op(detail::Median{}, x); }

}  // namespace convoy
