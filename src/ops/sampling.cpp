#include "ops/sampling.hpp"

#include "ops/checks.hpp"
#include "ops/state.hpp"

namespace convoy::detail {

TensorType SampleOrder::infer(const TensorType& clock) const {
  require_clock(clock);
  if (batch < 1 || batch > samples) {
    fail<ShapeError>("{} samples do not fill a batch of {}", samples, batch);
  }
  return {DType::i64, {batch}};
}

TensorType TakeRows::infer(const TensorType& x, const TensorType& indices) const {
  require_type(indices, {DType::i64, {indices.size()}}, "the index tensor", x);
  Shape shape = x.shape;
  shape[resolve_axis(0, x)] = indices.size();
  return {x.dtype, shape};
}

TensorType ShiftAndFlip::infer(const TensorType& pictures, const TensorType& clock) const {
  require_clock(clock);
  const auto [n, c, height, width] = dims<4>(pictures, "input");
  if (shift < 0 || shift >= std::max(height, width)) {
    fail<ShapeError>("a shift of {} does not suit {}x{} pictures", shift, height, width);
  }
  return pictures;
}

TensorType NormalizePixels::infer(const TensorType& pictures, const TensorType& mean,
                                  const TensorType& deviation) const {
  require_rank(pictures, 4, "input");
  if (pictures.dtype != DType::u8 && pictures.dtype != DType::u16) {
    fail<ShapeError>("pictures {} must be u8 or u16", pictures);
  }
  const TensorType per_channel(common_dtype(mean, deviation), {pictures.dim(1)});
  require_type(mean, per_channel, "the mean", pictures);
  require_type(deviation, per_channel, "the deviation", pictures);
  return pictures.with_dtype(mean.dtype);
}

}  // namespace convoy::detail
