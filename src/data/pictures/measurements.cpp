#include "data/pictures/measurements.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "base/errors.hpp"
#include "data/pictures/pixels.hpp"

namespace convoy::detail {
namespace {

/// The first level that no mask can hold. Several negative ones would merge into one class.
std::optional<float> level_unfit_for_masks(std::span<const float> levels) {
  std::optional<float> negative;
  for (const float level : levels) {
    if (std::isnan(level)) continue;
    if (level < 0 && !negative) negative = level;
    if (level != std::trunc(level) || level > UINT16_MAX || (level < 0 && level != negative))
      return level;
  }
  return std::nullopt;
}

}  // namespace

bool are_measurements(const Tensor& pixels) {
  return pixels.dtype() == DType::f32 || !is_grey_or_rgb(pixels.dim(1));
}

bool lacks_data(const Tensor& pixels) {
  if (pixels.dtype() != DType::f32) return false;
  // A count vectorizes, and a search does not.
  return std::ranges::count_if(levels_of<float>(pixels),
                               [](float level) { return std::isnan(level); }) > 0;
}

Tensor filled_in(const Tensor& pixels, const std::vector<double>& fill) {
  Tensor filled = blank_picture(DType::f32, pixels.dim(1), size_of(pixels));
  const float* from = levels_of<float>(pixels).data();
  float* to = levels_of<float>(filled).data();
  for (int64_t i = pixels.dim(2) * pixels.dim(3); i > 0; --i) {
    for (const double usual : fill) {
      const float level = *from++;
      *to++ = std::isnan(level) ? static_cast<float>(usual) : level;
    }
  }
  return filled;
}

Picture with_whole_levels(const Picture& mask) {
  if (mask.pixels.dtype() != DType::f32) return mask;
  const std::span<const float> levels = levels_of<float>(mask.pixels);
  if (const std::optional<float> unfit = level_unfit_for_masks(levels))
    fail("a mask needs whole numbers from 0 to 65535, and it has {}", *unfit);
  const bool are_bytes =
      std::ranges::all_of(levels, [](float level) { return level >= 0 && level <= UINT8_MAX; });
  if (!are_bytes && mask.pixels.dim(1) != 1) fail("a mask's colours must run from 0 to 255");
  const DType depth = are_bytes ? DType::u8 : DType::u16;
  Picture whole{blank_picture(depth, mask.pixels.dim(1), size_of(mask.pixels))};
  visit_depth(depth, [&]<class Pixel>(std::type_identity<Pixel>) {
    std::ranges::transform(levels, levels_of<Pixel>(whole.pixels).begin(), [](float level) {
      return static_cast<Pixel>(level >= 0 ? level : white_of<Pixel>);
    });
  });
  if (mask.alpha.defined()) whole.alpha = with_depth(mask.alpha, depth);
  return whole;
}

ContrastStretch::ContrastStretch(const Tensor& pixels) {
  const int64_t channels = pixels.dim(1);
  for (int64_t c = 0; c < (channels >= 3 ? 3 : 1); ++c) {
    const Tensor channel = with_depth(channel_of(pixels, c), DType::f32);
    float lowest = INFINITY, highest = -INFINITY;
    for (const float level : levels_of<float>(channel)) {
      lowest = std::min(lowest, level);  // in this order, both pass over NaN
      highest = std::max(highest, level);
    }
    lowest_.push_back(lowest);
    highest_.push_back(highest);
  }
  // Colours share a scale, while bands may each have their own units.
  if (channels != 3) return;
  lowest_.assign(3, std::ranges::min(lowest_));
  highest_.assign(3, std::ranges::max(highest_));
}

Tensor ContrastStretch::show(const Tensor& pixels, DType depth) const {
  const Tensor shown = blank_picture(DType::f32, std::ssize(lowest_), size_of(pixels));
  for (int64_t c = 0; c < shown.dim(1); ++c) {
    const Tensor channel = with_depth(channel_of(pixels, c), DType::f32);
    const float range = highest_[c] > lowest_[c] ? highest_[c] - lowest_[c] : 1;
    for (float& level : levels_of<float>(channel)) level = (level - lowest_[c]) / range;
    paste(shown, channel, {0, 0}, c);
  }
  return with_depth(shown, depth);
}

Picture as_seen(const Picture& picture) {
  const Tensor& pixels = picture.pixels;
  if (!are_measurements(pixels)) return picture;
  if (pixels.dim(1) == 1 && !level_unfit_for_masks(levels_of<float>(pixels)))
    return with_whole_levels(picture);
  return {ContrastStretch(pixels).show(pixels, DType::u16)};
}

}  // namespace convoy::detail
