#include "data/framing.hpp"

#include <algorithm>
#include <cmath>

namespace convoy::detail {
namespace {

/// The source pixels that one target pixel mixes, along one axis.
struct Taps {
  int64_t first = 0;
  std::vector<float> weights;
};

/// The source is centred on the target at `scale` target pixels for each of its own. Target pixels
/// beyond it get no taps.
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
void mix_pixels(const Pixel* source, int64_t width, int64_t channels, const std::vector<Taps>& rows,
                const std::vector<Taps>& columns, Pixel* target) {
  std::vector<float> line(width * channels);
  for (const Taps& row : rows) {
    std::ranges::fill(line, 0);
    for (size_t k = 0; k < row.weights.size(); ++k) {
      const Pixel* source_line = source + (row.first + k) * line.size();
      for (size_t i = 0; i < line.size(); ++i) line[i] += row.weights[k] * source_line[i];
    }
    for (const Taps& column : columns) {
      for (int64_t c = 0; c < channels; ++c) {
        float level = 0;
        for (size_t k = 0; k < column.weights.size(); ++k) {
          level += column.weights[k] * line[(column.first + k) * channels + c];
        }
        *target++ = to_pixel<Pixel>(level);
      }
    }
  }
}

}  // namespace

Tensor fit_to_frame(const Tensor& picture, Size2 frame, Fit fit) {
  const Size2 size = size_of(picture);
  if (size == frame) return picture;
  double down = static_cast<double>(frame[0]) / static_cast<double>(size[0]);
  double across = static_cast<double>(frame[1]) / static_cast<double>(size[1]);
  if (fit == Fit::pad) down = across = std::min(down, across);
  if (fit == Fit::crop) down = across = std::max(down, across);

  Tensor framed = blank_picture(picture.dtype(), picture.dim(1), frame);
  visit_depth(picture.dtype(), [&]<class Pixel>(std::type_identity<Pixel>) {
    mix_pixels(levels_of<Pixel>(picture).data(), size[1], picture.dim(1),
               taps_along(size[0], frame[0], down), taps_along(size[1], frame[1], across),
               levels_of<Pixel>(framed).data());
  });
  return framed;
}

}  // namespace convoy::detail
