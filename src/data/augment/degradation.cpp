#include "data/augment/degradation.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/errors.hpp"
#include "convoy/ops.hpp"
#include "graph/trace.hpp"
#include "ops/binary.hpp"
#include "ops/unary.hpp"

namespace convoy::detail {
namespace {

constexpr int64_t block_side = 8, block_pixels = block_side * block_side;
using StepTable = std::array<float, block_pixels>;

// The quantization tables of ITU-T T.81, annex K.
// clang-format off
constexpr StepTable luma_steps{
    16, 11, 10, 16,  24,  40,  51,  61,   12, 12, 14, 19,  26,  58,  60,  55,
    14, 13, 16, 24,  40,  57,  69,  56,   14, 17, 22, 29,  51,  87,  80,  62,
    18, 22, 37, 56,  68, 109, 103,  77,   24, 35, 55, 64,  81, 104, 113,  92,
    49, 64, 78, 87, 103, 121, 120, 101,   72, 92, 95, 98, 112, 100, 103,  99};
constexpr StepTable chroma_steps{
    17, 18, 24, 47, 99, 99, 99, 99,   18, 21, 26, 66, 99, 99, 99, 99,
    24, 26, 56, 99, 99, 99, 99, 99,   47, 66, 99, 99, 99, 99, 99, 99,
    99, 99, 99, 99, 99, 99, 99, 99,   99, 99, 99, 99, 99, 99, 99, 99,
    99, 99, 99, 99, 99, 99, 99, 99,   99, 99, 99, 99, 99, 99, 99, 99};
// clang-format on

Tensor rounded(const Tensor& x) { return apply_op(Unary<Floor>{}, x + 0.5); }

/// [N, 1, 1, 1]
Tensor draw_within(const std::vector<double>& range, const Tensor& pictures) {
  const Tensor uniform =
      normal_cdf(randn({pictures.dim(0), 1, 1, 1}, DType::f32, pictures.device()));
  return uniform * (range.back() - range.front()) + range.front();
}

/// Each sample has a filter of its own, which no convolution allows.
Tensor blurred(const Tensor& pictures, const Tensor& deviation, int64_t radius) {
  const Tensor falloff = -0.5 / (square(deviation) + 1e-6);
  Tensor x = pad2d(pictures, radius, Border::replicate);
  for (const int64_t axis : {2, 3}) {
    const auto shifted = [&](int64_t by) {
      return slice(x, axis, radius + by, radius + by + pictures.dim(axis));
    };
    Tensor sum = shifted(0), weights = full_like(falloff, 1);
    for (int64_t k = 1; k <= radius; ++k) {
      const Tensor weight = exp(falloff * static_cast<double>(k * k));
      sum = sum + (shifted(-k) + shifted(k)) * weight;
      weights = weights + 2 * weight;
    }
    x = sum / weights;
  }
  return x;
}

/// The orthonormal DCT of each channel's blocks or its inverse, as the filters of a convolution.
Tensor cosine_filters(int64_t channels, bool is_inverse, Device device) {
  const auto basis = [](int64_t frequency, int64_t place) {
    return std::cos(std::numbers::pi * static_cast<double>(frequency * (2 * place + 1)) /
                    (2 * block_side)) *
           std::sqrt((frequency == 0 ? 1.0 : 2.0) / block_side);
  };
  std::vector<double> values(channels * block_pixels * block_pixels);
  for (int64_t i = 0; double& value : values) {
    int64_t frequency = i / block_pixels % block_pixels, place = i % block_pixels;
    if (is_inverse) std::swap(frequency, place);
    value = basis(frequency / block_side, place / block_side) *
            basis(frequency % block_side, place % block_side);
    ++i;
  }
  return Tensor::from_values({channels * block_pixels, block_pixels, 1, 1}, values, device);
}

/// The transforms are in float64, which a step in bfloat16 leaves as it is.
Tensor with_coarse_blocks(const Tensor& planes, const StepTable& table, const Tensor& coarseness) {
  const int64_t channels = planes.dim(1);
  const auto transformed = [&](const Tensor& x, bool is_inverse) {
    return conv2d(x.to(DType::f64), cosine_filters(channels, is_inverse, x.device()), {},
                  {.groups = channels})
        .to(DType::f32);
  };
  const Tensor usual = Tensor::from_values(
      {1, block_pixels, 1, 1}, std::vector(table.begin(), table.end()), planes.device());
  const Tensor steps =
      clamp(rounded(tile_channels(usual, channels * block_pixels) * coarseness), 1, 255);
  const Tensor spectrum =
      transformed(pixel_unshuffle(planes, block_side, ChannelOrder::crd), false);
  return pixel_shuffle(transformed(rounded(spectrum / steps) * steps, true), block_side,
                       ChannelOrder::crd);
}

/// Of levels around zero. Colour is at half the size, as in most files.
Tensor through_jpeg(const Tensor& levels, const Tensor& quality) {
  const Tensor is_low = apply_op(IsLess{}, quality, full_like(quality, 50));
  const Tensor coarseness = is_low * 50 / quality + (1 - is_low) * (2 - quality / 50);
  const auto missing = [&](int axis) {
    return round_up(levels.dim(axis), 2 * block_side) - levels.dim(axis);
  };
  Tensor x = pad2d(levels, {0, missing(2), 0, missing(3)}, Border::replicate);
  if (x.dim(1) == 3) {
    const auto channel = [](const Tensor& all, int64_t c) { return slice(all, 1, c, c + 1); };
    const Tensor exact = 0.299 * channel(x, 0) + 0.587 * channel(x, 1) + 0.114 * channel(x, 2);
    const Tensor small =
        avg_pool2d(concat({(channel(x, 2) - exact) / 1.772, (channel(x, 0) - exact) / 1.402}), 2);
    const Tensor luma = with_coarse_blocks(exact, luma_steps, coarseness);
    const Tensor chroma = rescale(with_coarse_blocks(small, chroma_steps, coarseness), 2);
    const Tensor red = luma + 1.402 * channel(chroma, 1), blue = luma + 1.772 * channel(chroma, 0);
    x = concat({red, (luma - 0.299 * red - 0.114 * blue) / 0.587, blue});
  } else {
    x = with_coarse_blocks(x, luma_steps, coarseness);
  }
  return crop2d(x, 0, {levels.dim(2), levels.dim(3)});
}

}  // namespace

void Degradation::validate() const {
  for (const auto& [values, range] : {std::pair{blur, blurs}, {noise, noises}, {jpeg, qualities}}) {
    if (!std::ranges::is_sorted(values) ||
        !std::ranges::all_of(values, [&](double x) { return x >= range[0] && x <= range[1]; }))
      fail("the description of the model's degradation is damaged");
  }
}

Tensor Degradation::operator()(const Tensor& pictures, double peak) const {
  if (empty()) return pictures;
  const double level = peak / 255;
  const auto spoil = [&] {
    Tensor x = pictures;
    if (!blur.empty())
      x = blurred(x, draw_within(blur, x), std::llround(std::ceil(2.5 * blur.back())));
    if (!noise.empty())
      x = x + randn(x.shape(), DType::f32, x.device()) * (draw_within(noise, x) * level);
    if (!jpeg.empty()) x = (through_jpeg(x / level - 128, draw_within(jpeg, x)) + 128) * level;
    return Tensors{x};
  };
  return run_traced(spoil).front();
}

}  // namespace convoy::detail
