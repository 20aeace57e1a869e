#include "ops/resample.hpp"

#include "convoy/ops.hpp"
#include "ops/checks.hpp"

namespace convoy {
namespace detail {

TensorType Resample::infer(const TensorType& x) const {
  require_pictures(x);
  if (axis != 0 && axis != 1) fail<ShapeError>("pictures have no axis {}", axis);
  if (!std::isfinite(crop_begin.value_or(0) - crop_end.value_or(1)))
    fail<ShapeError>("the ends of a crop must be finite");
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

ResampleWeights::ResampleWeights(const Resampling& op, int64_t sources, int64_t targets)
    : filter_(op.filter),
      crops_(op.alignment == Alignment::tf_crop_and_resize),
      excludes_outside_(op.exclude_outside.value_or(op.antialias)),
      sources_(sources),
      targets_(targets),
      step_(op.size > 0 ? static_cast<double>(sources) / static_cast<double>(targets)
                        : 1 / op.factor),
      cubic_(op.cubic.value_or(op.usual_cubic())),
      widening_(op.antialias ? std::max(step_, 1.0) : 1),
      radius_((op.filter == Filter::bicubic ? 2 : 1) * widening_) {
  const auto last_source = static_cast<double>(sources - 1);
  const auto last_target = static_cast<double>(targets - 1);
  const double begin = crops_ ? op.crop_begin.value_or(0) * last_source : 0;
  const double end = crops_ ? op.crop_end.value_or(1) * last_source : last_source;
  switch (op.alignment.value_or(op.usual_alignment())) {
    case Alignment::half_pixel: origin_ = (step_ - 1) / 2; break;
    case Alignment::half_pixel_symmetric: origin_ = (last_source - last_target * step_) / 2; break;
    case Alignment::pytorch_half_pixel: origin_ = targets > 1 ? (step_ - 1) / 2 : 0; break;
    case Alignment::asymmetric: break;
    case Alignment::tf_half_pixel_for_nn: origin_ = step_ / 2; break;
    case Alignment::align_corners:
    case Alignment::tf_crop_and_resize:
      origin_ = crops_ && targets == 1 ? (begin + end) / 2 : begin;
      step_ = targets > 1 ? (end - begin) / last_target : 0;
  }
  switch (op.rounding.value_or(Rounding::floor)) {
    case Rounding::floor: rounding_ = slack; break;
    case Rounding::ceil: rounding_ = 1 - slack; break;
    case Rounding::round_prefer_floor: rounding_ = 0.5 - slack; break;
    case Rounding::round_prefer_ceil: rounding_ = 0.5 + slack;
  }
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
