#include "ops/response_norm.hpp"

#include "ops/checks.hpp"

namespace convoy {
namespace detail {

TensorType ResponseNorm::infer(const TensorType& x) const {
  require_float(x, "input");
  if (x.rank() < 2 || x.rank() > 4)
    fail<ShapeError>("input {} must be [N, C], [N, C, L] or [N, C, H, W]", x);
  if (size < 1 || size % 2 == 0)
    fail<ShapeError>("the size must be odd and positive, not {}", size);
  if (partitions < 1 || x.dim(1) % partitions != 0) {
    fail<ShapeError>("the channels of {} do not form {} equal partitions", x, partitions);
  }
  return x;
}

void ResponseNorm::gradient(Backward& back, const Tensor& x, const Tensor& dy) const {
  back.add(x, apply_op(ResponseNormGrad{*this}, x, dy));
}

}  // namespace detail

Tensor local_response_norm(const Tensor& x, const ResponseNormOptions& options) {
  return detail::apply_op(detail::ResponseNorm{{options}}, x);
}

}  // namespace convoy
