#include "ops/operands.hpp"

#include "ops/checks.hpp"
#include "ops/convert.hpp"

namespace convoy::detail {

Tensor widened(const Tensor& x) { return x.defined() ? x.to(compute_type(x.dtype())) : x; }

Tensor along_channels(std::string_view function, const Tensor& values, const Tensor& x) {
  if (x.rank() < 2 || values.shape() != Shape{x.dim(1)} ||
      compute_type(values.dtype()) != compute_type(x.dtype())) {
    refuse(function, "{} does not have a value for each channel of {}", type_of(values),
           type_of(x));
  }
  Shape shape(x.rank() - 1, 1);
  shape[0] = x.dim(1);
  return reshape_exactly(values.to(x.dtype()), shape);
}

Shape sizes_from(std::string_view function, const Tensor& x, int64_t first) {
  if (first < -x.rank() || first >= x.rank())
    refuse(function, "input {} has no axis {}", type_of(x), first);
  return {(first < 0 ? x.shape().end() : x.shape().begin()) + first, x.shape().end()};
}

}  // namespace convoy::detail
