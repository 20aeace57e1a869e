#include "ops/resample.hpp"

#include "convoy/ops.hpp"
#include "ops/checks.hpp"

namespace convoy {
namespace detail {

TensorType Resample::infer(const TensorType& x) const {
  require_pictures(x);
  if (axis != 0 && axis != 1) fail<ShapeError>("pictures have no axis {}", axis);
  Shape shape = x.shape;
  const double wanted = size != 0 ? static_cast<double>(size)
                                  : std::floor(factor * static_cast<double>(shape[2 + axis]));
  if (!(wanted >= 1 && wanted <= 1 << 24))
    fail<ShapeError>("{} cannot be resized to {} pixels", x, wanted);
  shape[2 + axis] = static_cast<int64_t>(wanted);
  return {x.dtype, shape};
}

void Resample::gradient(Backward& back, const Tensor& x, const Tensor& dy) const {
  back.add(x, apply_op(ResampleGrad{*this, x.shape()}, dy));
}

}  // namespace detail

using namespace detail;

namespace {

Tensor resample(const Tensor& x, Filter filter, bool antialias, Pair size, double factor) {
  const Tensor rows = apply_op(Resample{{0, filter, antialias, size[0], factor}}, x);
  return apply_op(Resample{{1, filter, antialias, size[1], factor}}, rows);
}

Filter filter_of(Interpolation mode) {
  if (mode == Interpolation::nearest) return Filter::nearest;
  return mode == Interpolation::bilinear ? Filter::bilinear : Filter::bicubic;
}

}  // namespace

Tensor resize(const Tensor& x, Pair size, const ResizeOptions& options) {
  return resample(x, filter_of(options.mode), options.antialias, size, 0);
}

Tensor rescale(const Tensor& x, double factor, const ResizeOptions& options) {
  return resample(x, filter_of(options.mode), options.antialias, 0, factor);
}

Tensor adaptive_avg_pool2d(const Tensor& x, Pair size) {
  if (x.rank() != 4 || std::min(size[0], size[1]) < 1) {
    refuse("adaptive_avg_pool2d", "{} cannot be pooled to {}x{}", type_of(x), size[0], size[1]);
  }
  return resample(x, Filter::area, false, size, 0);
}

Tensor global_avg_pool2d(const Tensor& x) { return adaptive_avg_pool2d(x, 1); }

}  // namespace convoy
