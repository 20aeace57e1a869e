// From a mask's pixels to its values, for the format and the census alike.
#pragma once

#include <algorithm>

#include "data/pictures/pixels.hpp"
#include "data/targets/mask_format.hpp"

namespace convoy::detail {

/// From a level of grey to its 0xRRGGBB.
inline constexpr int64_t grey_step = 0x010101;

inline std::array<uint8_t, 3> unpack_colour(int64_t colour) {
  return {static_cast<uint8_t>(colour >> 16), static_cast<uint8_t>(colour >> 8),
          static_cast<uint8_t>(colour)};
}
inline int64_t pack_colour(const uint8_t* rgb) { return rgb[0] << 16 | rgb[1] << 8 | rgb[2]; }

inline int64_t brightness_of(int64_t colour) {
  const auto [red, green, blue] = unpack_colour(colour);
  return to_pixel<uint8_t>(luma(red, green, blue));
}

inline bool is_deep_grey(const Picture& mask) {
  return mask.pixels.dtype() == DType::u16 && mask.pixels.dim(1) == 1;
}

/// Calls `visit(value, length)` for each run of equal values. Masks are mostly long runs.
template <class ValueAt, class Visit>
void for_each_run(int64_t pixels, const ValueAt& value_at, const Visit& visit) {
  for (int64_t begin = 0, end = 0; begin < pixels; begin = end) {
    const int64_t value = value_at(begin);
    while (end < pixels && value_at(end) == value) ++end;
    visit(value, end - begin);
  }
}

template <class Level, class Visit>
void for_each_level_run(const Tensor& grey, const Visit& visit) {
  const std::span<Level> levels = levels_of<Level>(grey);
  for_each_run(grey.size(), [&](int64_t i) { return levels[i]; }, visit);
}

template <class Visit>
void for_each_colour_run(const Tensor& pixels, const Visit& visit) {
  const Tensor rgb = with_channels(with_depth(pixels, DType::u8), 3);
  const uint8_t* levels = levels_of<uint8_t>(rgb).data();
  for_each_run(rgb.size() / 3, [&](int64_t i) { return pack_colour(levels + 3 * i); }, visit);
}

/// The value of a pixel of this colour, or -1 if the format has none for it.
inline int64_t value_of_colour(const MaskFormat& format, int64_t colour) {
  if (format.form == MaskFormat::Form::colour) return colour;
  if (format.form != MaskFormat::Form::palette)
    return colour % grey_step == 0 ? colour / grey_step : -1;
  const auto found = std::ranges::find(format.palette, colour);
  return found == format.palette.end() ? -1 : found - format.palette.begin();
}

inline uint8_t class_of_value(const MaskFormat& format, int64_t value) {
  const auto found = std::ranges::find(format.values, value);
  if (found != format.values.end()) return found - format.values.begin();
  return std::ranges::count(format.ignored, value) > 0 ? MaskFormat::ignored_class
                                                       : MaskFormat::unknown_class;
}

inline std::vector<int64_t> packed(const Palette& palette) {
  std::vector<int64_t> colours;
  for (const auto& rgb : palette) colours.push_back(pack_colour(rgb.data()));
  return colours;
}

/// Whether one is the start of the other: writers drop the unused end of a palette.
inline bool palettes_agree(const std::vector<int64_t>& a, const std::vector<int64_t>& b) {
  const auto [rest_of_a, rest_of_b] = std::ranges::mismatch(a, b);
  return rest_of_a == a.end() || rest_of_b == b.end();
}

inline bool is_grey(const MaskFormat& format) {
  return format.form == MaskFormat::Form::grey || format.form == MaskFormat::Form::grey16;
}

/// Among the values to ignore, it says that the masks mean what they hold: none is void unless it
/// is named, and every other is a class.
inline constexpr std::string_view no_void = "none";

inline bool takes_values_as_they_are(const std::vector<std::string>& ignore) {
  return std::ranges::count(ignore, no_void) > 0;
}

/// Whether pixels go to the nearer of black and white.
inline bool rounds_tones(const MaskFormat& format, bool is_lossy) {
  const int64_t white = format.form == MaskFormat::Form::colour ? 255 * grey_step : 255;
  return format.is_two_tone || (is_lossy && format.values == std::vector<int64_t>{0, white});
}

}  // namespace convoy::detail
