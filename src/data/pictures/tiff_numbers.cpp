// Signed, 32-bit and floating-point samples, such as heights, and the ways to say "no data".
#include <algorithm>
#include <cmath>
#include <optional>

#include "base/text.hpp"
#include "data/pictures/pixels.hpp"
#include "data/pictures/raster.hpp"
#include "data/pictures/tiff_samples.hpp"

namespace convoy::detail {
namespace {

/// From here on, numbers are markers: the ends of a type's range, or netCDF's 9.97e36.
constexpr float least_marker = 1e30F;

/// The text of GDAL's tag. Whether it comes with its length depends on whether libtiff knows it.
std::string_view no_data_text(const TiffFile& tiff) {
  constexpr uint32_t tag = 42113;
  const TIFFField* field = TIFFFindField(tiff.handle(), tag, TIFF_ANY);
  if (!field || TIFFFieldDataType(field) != TIFF_ASCII) return {};
  const char* text = nullptr;
  if (!TIFFFieldPassCount(field)) {
    TIFFGetField(tiff.handle(), tag, &text);
    return text ? text : "";
  }
  const auto counted_text = [&](auto length) {
    TIFFGetField(tiff.handle(), tag, &length, &text);
    const std::string_view all(text, length);
    return all.substr(0, all.find('\0'));
  };
  return TIFFFieldReadCount(field) == TIFF_VARIABLE2 ? counted_text(uint32_t{0})
                                                     : counted_text(uint16_t{0});
}

/// Many programs drop the tag. A customary marker still shows, far below all the other numbers.
std::optional<float> undeclared_no_data(std::span<const float> numbers) {
  float lowest = 0, next = 0;
  for (const float number : numbers) {
    if (number < lowest) {
      next = std::exchange(lowest, number);
    } else if (number > lowest && number < next) {
      next = number;
    }
  }
  const bool is_customary = lowest == -9999 || lowest == -32767 || lowest == -32768 ||
                            lowest == -99999 || lowest == -0x1p31F;
  return is_customary && next > lowest / 2 ? std::optional(lowest) : std::nullopt;
}

void mark_missing_data(std::span<float> numbers, const TiffFile& tiff) {
  // One kind of NaN, so that checksums agree.
  std::ranges::replace_if(
      numbers, [](float number) { return !(std::abs(number) < least_marker); }, NAN);
  std::string text(no_data_text(tiff));
  std::erase(text, ' ');
  const std::optional<double> declared = number_in<double>(text);
  // 0 is declared for the background of masks, and as black it does a picture no harm.
  if (declared && (*declared == 0 || !(std::abs(*declared) < least_marker))) return;
  const std::optional<float> marker =
      declared ? std::optional(static_cast<float>(*declared)) : undeclared_no_data(numbers);
  if (marker) std::ranges::replace(numbers, *marker, NAN);
}

/// Programs differ on whether opaque is 1, 255 or the type's largest number.
void scale_opacities(std::span<float> alpha) {
  std::ranges::replace_if(
      alpha, [](float opacity) { return !(opacity > 0 && opacity < least_marker); }, 0.0F);
  const float opaque = std::max(std::ranges::max(alpha), 1.0F);
  for (float& opacity : alpha) opacity /= opaque;
}

}  // namespace

Picture read_tiff_numbers(const TiffFile& tiff, const TiffSamples& samples, int64_t height,
                          int64_t width) {
  TiffRows rows(tiff, samples, height, width);
  const int channels = samples.channels();
  Picture picture{allocate_raster(DType::f32, channels, height, width)};
  if (samples.has_alpha()) picture.alpha = allocate_raster(DType::f32, 1, height, width);
  std::vector<float> row(width * samples.count);
  for (int64_t y = 0; y < height; ++y) {
    auto* to = row_of<float>(picture.pixels, y);
    if (!samples.has_alpha()) {
      rows.read(y, std::span(to, row.size()));
      continue;
    }
    rows.read(y, std::span(row));
    auto* alpha = row_of<float>(picture.alpha, y);
    for (size_t at = 0; at < row.size(); at += samples.count) {
      for (int c = 0; c < channels; ++c) *to++ = row[at + samples.place_of(c)];
      *alpha++ = row[at + samples.alpha];
    }
  }
  mark_missing_data(levels_of<float>(picture.pixels), tiff);
  if (samples.has_alpha()) scale_opacities(levels_of<float>(picture.alpha));
  if (samples.is_premultiplied) picture.pixels = unpremultiplied(picture.pixels, picture.alpha);
  return picture;
}

}  // namespace convoy::detail
