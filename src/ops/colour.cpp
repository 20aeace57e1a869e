#include "ops/colour.hpp"

#include "convoy/ops.hpp"
#include "ops/checks.hpp"

namespace convoy {

using namespace detail;

TensorType detail::infer_colour(const TensorType& x) {
  if (per_channel_type(x).size() != 3) fail<ShapeError>("input {} must have 3 channels", x);
  return x;
}

Tensor rgb_to_lab(const Tensor& x) { return apply_op(ColourMap<RgbToLab>{}, x); }

Tensor lab_to_rgb(const Tensor& x) { return apply_op(ColourMap<LabToRgb>{}, x); }

}  // namespace convoy
