#include "data/preprocessing.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "graph/errors.hpp"
#include "graph/trace.hpp"
#include "ops/sampling.hpp"

namespace convoy::detail {
namespace {

/// The source pixels that one target pixel mixes, along one axis.
struct Taps {
  int64_t first = 0;
  std::vector<float> weights;
};

/// A triangle filter, widened when shrinking so that nothing aliases. The source is centred on the
/// target at `scale` target pixels for each of its own; target pixels beyond it get no taps.
std::vector<Taps> taps_along(int64_t source, int64_t target, double scale) {
  const int64_t covered = std::max<int64_t>(std::llround(static_cast<double>(source) * scale), 1);
  const int64_t margin = (target - covered) / 2;
  const double step = static_cast<double>(source) / static_cast<double>(covered);
  const double radius = std::max(step, 1.0);
  std::vector<Taps> all(target);
  for (int64_t i = std::max<int64_t>(margin, 0); i < std::min(margin + covered, target); ++i) {
    const double centre = (static_cast<double>(i - margin) + 0.5) * step - 0.5;
    Taps& taps = all[i];
    taps.first = std::max<int64_t>(std::llround(std::ceil(centre - radius)), 0);
    const int64_t last = std::min<int64_t>(std::llround(std::floor(centre + radius)), source - 1);
    float total = 0;
    for (int64_t k = taps.first; k <= last; ++k) {
      total += taps.weights.emplace_back(1 - std::abs(static_cast<double>(k) - centre) / radius);
    }
    for (float& weight : taps.weights) weight /= total;
  }
  return all;
}

template <class Pixel>
void frame_picture(const Pixel* source, const TensorType& from, const std::vector<Taps>& rows,
                   const std::vector<Taps>& columns, int64_t channels, uint16_t* target) {
  constexpr std::array luma{0.299F, 0.587F, 0.114F};  // ITU-R BT.601
  constexpr float gain = 65535.0F / std::numeric_limits<Pixel>::max();
  const int64_t source_channels = from.dim(1);
  std::vector<float> line(from.dim(3) * source_channels);
  for (const Taps& row : rows) {
    std::ranges::fill(line, 0);
    for (size_t k = 0; k < row.weights.size(); ++k) {
      const Pixel* source_line = source + (row.first + k) * line.size();
      for (size_t i = 0; i < line.size(); ++i) line[i] += row.weights[k] * source_line[i];
    }
    for (const Taps& column : columns) {
      std::array<float, 3> colour{};
      for (size_t k = 0; k < column.weights.size(); ++k) {
        for (int64_t c = 0; c < 3; ++c) {
          colour[c] +=
              column.weights[k] * line[(column.first + k) * source_channels + c % source_channels];
        }
      }
      if (channels < source_channels) {
        colour[0] = luma[0] * colour[0] + luma[1] * colour[1] + luma[2] * colour[2];
      }
      for (int64_t c = 0; c < channels; ++c) {
        *target++ = static_cast<uint16_t>(std::lround(std::min(colour[c] * gain, 65535.0F)));
      }
    }
  }
}

template <class Visit>
void visit_pixels(const Tensor& pictures, const Visit& visit) {
  if (pictures.dtype() == DType::u8)
    return visit(static_cast<const uint8_t*>(address_of(pictures)));
  visit(static_cast<const uint16_t*>(address_of(pictures)));
}

}  // namespace

void Preprocessing::validate() const {
  constexpr int64_t longest_side = 1 << 15;
  if (channels != 1 && channels != 3) fail("pictures have 1 or 3 channels, not {}", channels);
  if (std::min(height, width) < 1 || std::max(height, width) > longest_side) {
    fail<UsageError>("a picture's sides must be from 1 to {}, not {}x{}", longest_side, height,
                     width);
  }
  const auto is_finite = [](double value) { return std::isfinite(value); };
  if (std::ssize(mean) != channels || std::ssize(deviation) != channels ||
      !std::ranges::all_of(mean, is_finite) || !(std::ranges::min(deviation) > 0)) {
    fail("normalization needs a mean and a positive deviation for each of {} channels", channels);
  }
}

Tensor Preprocessing::frame(const Tensor& pictures) const {
  const TensorType& from = type_of(pictures);
  const Shape shape = input_shape(from.dim(0));
  if (from.shape == shape) return pictures;

  double down = static_cast<double>(height) / static_cast<double>(from.dim(2));
  double across = static_cast<double>(width) / static_cast<double>(from.dim(3));
  if (fit == Fit::pad) down = across = std::min(down, across);
  if (fit == Fit::crop) down = across = std::max(down, across);
  const std::vector<Taps> rows = taps_along(from.dim(2), height, down);
  const std::vector<Taps> columns = taps_along(from.dim(3), width, across);

  Tensor framed = allocate_tensor({DType::u16, shape}, Device::cpu());
  auto* target = static_cast<uint16_t*>(address_of(framed));
  visit_pixels(pictures, [&](const auto* source) {
    for (int64_t n = 0; n < from.dim(0); ++n) {
      frame_picture(source + n * from.strides()[0], from, rows, columns, channels,
                    target + n * channels * height * width);
    }
  });
  return framed;
}

std::function<Tensor(const Tensor&)> Preprocessing::normalizer(Device device) const {
  const auto on_device = [&](const std::vector<double>& values) {
    return Tensor::from_values<float>({channels}, {values.begin(), values.end()}, device);
  };
  return [centre = on_device(mean), spread = on_device(deviation)](const Tensor& pictures) {
    return apply_op(NormalizePixels{}, pictures, centre, spread);
  };
}

void Preprocessing::measure(const Tensor& pictures) {
  mean.clear();
  deviation.clear();
  const int64_t size = pictures.size();
  const auto count = static_cast<double>(size) / static_cast<double>(channels);
  visit_pixels(pictures, [&]<class Pixel>(const Pixel* pixels) {
    constexpr double white = std::numeric_limits<Pixel>::max();
    for (int64_t c = 0; c < channels; ++c) {
      // Exact for up to 2^32 pixels of 16 bits, and 2^48 of 8.
      uint64_t sum = 0;
      uint64_t squares = 0;
      for (int64_t i = c; i < size; i += channels) {
        sum += pixels[i];
        squares += uint64_t{pixels[i]} * pixels[i];
      }
      const double average = static_cast<double>(sum) / count;
      const double variance = static_cast<double>(squares) / count - average * average;
      mean.push_back(average / white);
      // A channel that never changes is only centred.
      deviation.push_back(variance > 1e-4 ? std::sqrt(variance) / white : 1);
    }
  });
}

Tensor widen_pixels(const Tensor& pictures) {
  if (pictures.dtype() == DType::u16) return pictures;
  Tensor wide = allocate_tensor(type_of(pictures).with_dtype(DType::u16), Device::cpu());
  const auto* narrow = static_cast<const uint8_t*>(address_of(pictures));
  std::transform(narrow, narrow + pictures.size(), static_cast<uint16_t*>(address_of(wide)),
                 [](uint8_t pixel) { return pixel * 257; });
  return wide;
}

}  // namespace convoy::detail
