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

TensorType TakePatches::infer(const TensorType& pixels, const TensorType& catalogue,
                              const TensorType& indices, const TensorType& clock) const {
  require_clock(clock);
  require_rank(pixels, 2, "pixels");
  require_type(catalogue, {DType::i64, {catalogue.size() / 3, 3}}, "the catalogue", pixels);
  require_type(indices, {DType::i64, {indices.size()}}, "the index tensor", pixels);
  if (std::min({size[0], size[1], per_index, grain}) < 1) {
    fail<ShapeError>("the size, the count and the grain of patches must be positive");
  }
  return {pixels.dtype, {indices.size() * per_index, pixels.dim(1), size[0], size[1]}};
}

TensorType NormalizePixels::infer(const TensorType& pictures, const TensorType& mean,
                                  const TensorType& deviation) const {
  require_pixels(pictures);
  const TensorType per_channel(common_dtype(mean, deviation), {pictures.dim(1)});
  require_type(mean, per_channel, "the mean", pictures);
  require_type(deviation, per_channel, "the deviation", pictures);
  return pictures.with_dtype(mean.dtype);
}

}  // namespace convoy::detail
