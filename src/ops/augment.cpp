#include "ops/augment.hpp"

#include "ops/checks.hpp"
#include "ops/state.hpp"

namespace convoy::detail {

TensorType ShiftAndFlip::infer(const TensorType& pictures, const TensorType& clock) const {
  require_clock(clock);
  const auto [n, c, height, width] = dims<4>(pictures, "input");
  if (shift < 0 || shift >= std::max(height, width)) {
    fail<ShapeError>("a shift of {} does not suit {}x{} pictures", shift, height, width);
  }
  return pictures;
}

TensorType ResizedCrop::infer(const TensorType& pictures, const TensorType& clock) const {
  require_clock(clock);
  require_pixels(pictures);
  if (!(least_area > 0 && least_area <= 1)) {
    fail<ShapeError>("a crop's area must be above 0 and at most 1, not {}", least_area);
  }
  return pictures;
}

TensorType ZoomAndRotate::infer(const TensorType& pictures, const TensorType& clock) const {
  require_clock(clock);
  require_pixels(pictures);
  if (!(least_zoom > 0 && least_zoom <= most_zoom))
    fail<ShapeError>("a zoom from {} to {} is no range of factors", least_zoom, most_zoom);
  return pictures;
}

TensorType JitterColours::infer(const TensorType& pictures, const TensorType& clock) const {
  require_clock(clock);
  require_pixels(pictures);
  return pictures;
}

TensorType Cutout::infer(const TensorType& pictures, const TensorType& clock) const {
  require_clock(clock);
  require_rank(pictures, 4, "input");
  return pictures;
}

}  // namespace convoy::detail
