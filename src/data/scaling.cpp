#include "data/scaling.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "convoy/ops.hpp"
#include "graph/trace.hpp"
#include "ops/sampling.hpp"

namespace convoy::detail {
namespace {

Tensor floats_on(Device device, const Shape& shape, const std::vector<double>& values) {
  return Tensor::from_values<float>(shape, {values.begin(), values.end()}, device);
}

}  // namespace

Scaling Scaling::of(std::span<const double> values, int64_t channels) {
  Scaling scaling;
  const auto count = static_cast<double>(values.size()) / static_cast<double>(channels);
  for (int64_t c = 0; c < channels; ++c) {
    // Offsets from the first value are exactly zero in a constant channel.
    double offset = 0;
    for (size_t i = c; i < values.size(); i += channels) offset += values[i] - values[c];
    const double mean = values[c] + offset / count;
    double squares = 0;
    for (size_t i = c; i < values.size(); i += channels) squares += std::pow(values[i] - mean, 2);
    scaling.mean.push_back(mean);
    scaling.deviation.push_back(squares > 0 ? std::sqrt(squares / count) : 1);
  }
  return scaling;
}

void Scaling::validate(int64_t count) const {
  const auto is_finite = [](double value) { return std::isfinite(value); };
  const auto is_spread = [](double value) { return std::isfinite(value) && value > 0; };
  if (channels() != count || std::ssize(deviation) != count ||
      !std::ranges::all_of(mean, is_finite) || !std::ranges::all_of(deviation, is_spread)) {
    fail("normalization needs a mean and a positive deviation for each of {} channels", count);
  }
}

TensorFunction Scaling::normalizer(Device device) const {
  return [centre = floats_on(device, {channels()}, mean),
          spread = floats_on(device, {channels()}, deviation)](const Tensor& pictures) {
    return apply_op(NormalizePixels{}, pictures, centre, spread);
  };
}

Tensor Scaling::restore(const Tensor& normalized) const {
  const Shape shape = normalized.rank() == 4 ? Shape{1, channels(), 1, 1} : Shape{channels()};
  const auto constant = [&, device = normalized.device()](const std::vector<double>& values) {
    return normalized.dtype() == DType::f64 ? Tensor::from_values(shape, values, device)
                                            : floats_on(device, shape, values);
  };
  return normalized * constant(deviation) + constant(mean);
}

Tensor unit_floats(const Tensor& pictures) {
  if (pictures.dtype() == DType::f32) return pictures;
  return Scaling::identity(pictures.dim(1)).normalizer(pictures.device())(pictures);
}

}  // namespace convoy::detail
