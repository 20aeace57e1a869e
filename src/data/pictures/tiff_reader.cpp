#include <algorithm>

#include "data/pictures/binary_fields.hpp"
#include "data/pictures/codecs.hpp"
#include "data/pictures/pixels.hpp"
#include "data/pictures/raster.hpp"
#include "data/pictures/tiff_samples.hpp"

namespace convoy::detail {
namespace {

/// Rewrites a row in place as the picture's channels, followed by any alpha, on the same scale.
std::span<uint16_t> convert_tiff_row(std::span<uint16_t> row, const TiffSamples& samples) {
  const uint32_t full = (1U << samples.bits) - 1;
  const int channels = samples.channels();
  const bool is_ink = samples.model == PHOTOMETRIC_MINISWHITE || samples.colours == 4;
  if (samples.alpha >= channels && !samples.is_premultiplied && !is_ink) return row;
  size_t end = 0;
  for (size_t at = 0; at < row.size(); at += samples.count) {
    const uint32_t opacity = samples.has_alpha() ? row[at + samples.alpha] : full;
    const auto straight = [&](int c) -> uint32_t {
      const uint32_t stored = row[at + samples.place_of(c)];
      if (!samples.is_premultiplied || opacity == 0) return stored;
      return std::min(rescale(stored, opacity, full), full);
    };
    const uint32_t black = samples.colours == 4 ? straight(3) : 0;
    for (int c = 0; c < channels; ++c) {
      row[end++] = is_ink ? light_through_inks(straight(c), black, full) : straight(c);
    }
    if (samples.has_alpha()) row[end++] = opacity;
  }
  return row.first(end);
}

/// A fourth sample beside RGB is padding if it holds nothing, and otherwise a band such as
/// infrared.
Picture without_tiff_padding(Picture picture) {
  visit_depth(picture.pixels.dtype(), [&]<class Pixel>(std::type_identity<Pixel>) {
    const std::span<Pixel> levels = levels_of<Pixel>(picture.pixels);
    const float fourth = levels[3] == 0 ? 0 : white_of<Pixel>;
    for (size_t at = 3; at < levels.size(); at += 4) {
      if (levels[at] != fourth) return;
    }
    picture.padding = fourth;
  });
  if (picture.padding) picture.pixels = some_channels(picture.pixels, 3);
  return picture;
}

Picture read_tiff_levels(const TiffFile& tiff, const TiffSamples& samples, int64_t height,
                         int64_t width) {
  const bool is_deep = samples.bits > 8;
  const uint32_t full = (1U << samples.bits) - 1, new_full = is_deep ? 65535 : 255;
  TiffRows rows(tiff, samples, height, width);
  const Tensor raster = allocate_raster(is_deep ? DType::u16 : DType::u8,
                                        samples.channels() + samples.has_alpha(), height, width);
  std::vector<uint16_t> stored(width * samples.count);
  for (int64_t y = 0; y < height; ++y) {
    rows.read(y, std::span(stored));
    const std::span<uint16_t> row = convert_tiff_row(stored, samples);
    if (full != new_full && samples.model != PHOTOMETRIC_PALETTE) {
      for (uint16_t& sample : row) sample = rescale(sample, full, new_full);
    }
    store_row(raster, y, row);
  }
  if (samples.has_alpha()) return picture_with_alpha_from(raster);
  const bool may_be_padded = samples.model == PHOTOMETRIC_RGB && samples.count == 4;
  return may_be_padded ? without_tiff_padding({raster}) : Picture{raster};
}

/// Subsampled colour and its coefficients are left to libtiff's general reader.
Tensor read_tiff_ycbcr(const TiffFile& tiff, int64_t height, int64_t width) {
  const auto packed = untouched_zeros<uint32_t>(height * width);
  // Asking for the file's own orientation leaves the rows as they are stored.
  tiff.require(TIFFReadRGBAImageOriented(tiff.handle(), width, height, packed.get(),
                                         tiff.get<uint16_t>(TIFFTAG_ORIENTATION),
                                         /*stop_on_error=*/1) == 1);
  Tensor raster = allocate_raster(DType::u8, 3, height, width);
  uint8_t* to = row_of(raster, 0);
  for (const uint32_t pixel : std::span(packed.get(), height * width)) {
    *to++ = TIFFGetR(pixel);
    *to++ = TIFFGetG(pixel);
    *to++ = TIFFGetB(pixel);
  }
  return raster;
}

Palette read_tiff_palette(const TiffFile& tiff, int bits) {
  const uint16_t *red = nullptr, *green = nullptr, *blue = nullptr;
  tiff.require(TIFFGetField(tiff.handle(), TIFFTAG_COLORMAP, &red, &green, &blue) == 1);
  Palette palette(size_t{1} << bits);
  // The format asks for 16 bits, and some old programs wrote 8.
  uint16_t highest = 0;
  for (size_t i = 0; i < palette.size(); ++i)
    highest = std::max({highest, red[i], green[i], blue[i]});
  const auto narrow = [&](uint16_t value) -> uint8_t { return highest > 255 ? value >> 8 : value; };
  for (size_t i = 0; i < palette.size(); ++i) {
    palette[i] = {narrow(red[i]), narrow(green[i]), narrow(blue[i])};
  }
  return palette;
}

std::string_view tiff_bytes(const TiffFile& tiff, uint32_t tag) {
  uint32_t size = 0;
  const void* bytes = nullptr;
  TIFFGetField(tiff.handle(), tag, &size, &bytes);
  return as_chars(bytes, size);
}

int tiff_orientation(const TiffFile& tiff) {
  uint16_t orientation = 0;
  if (TIFFGetField(tiff.handle(), TIFFTAG_ORIENTATION, &orientation) == 1) return orientation;
  return orientation_in({}, tiff_bytes(tiff, TIFFTAG_XMLPACKET));
}

}  // namespace

StoredPicture decode_tiff(std::string_view bytes) {
  TiffFile tiff(bytes);
  turn_to_only_picture(tiff);
  const int64_t height = tiff.get<uint32_t>(TIFFTAG_IMAGELENGTH);
  const int64_t width = tiff.get<uint32_t>(TIFFTAG_IMAGEWIDTH);
  require_plausible_size(height, width);
  const auto compression = tiff.get<uint16_t>(TIFFTAG_COMPRESSION);
  if (!TIFFIsCODECConfigured(compression)) {
    fail("libtiff cannot undo its compression (scheme {})", compression);
  }
  const TiffSamples samples(tiff);
  require_plausible_size(height, width, samples.channels());
  const bool is_ycbcr = samples.model == PHOTOMETRIC_YCBCR;
  if (compression == COMPRESSION_NONE) {
    require_enough_bytes(bytes.size(), height, width,
                         8.0 / samples.bits / (is_ycbcr ? 1 : samples.count));
  }

  const auto read = samples.are_levels() ? read_tiff_levels : read_tiff_numbers;
  Picture picture =
      is_ycbcr ? Picture{read_tiff_ycbcr(tiff, height, width)} : read(tiff, samples, height, width);
  picture.colour_profile = tiff_bytes(tiff, TIFFTAG_ICCPROFILE);
  if (samples.model == PHOTOMETRIC_PALETTE) {
    const Tensor alpha = picture.alpha;
    picture = picture_from_indices(picture.pixels, read_tiff_palette(tiff, samples.bits),
                                   picture.colour_profile);
    picture.alpha = alpha;
  }
  // A WebP strip may be lossless, but the tags do not say.
  picture.is_lossy = is_ycbcr || compression == COMPRESSION_JPEG ||
                     compression == COMPRESSION_OJPEG || compression == COMPRESSION_WEBP;
  return {std::move(picture), tiff_orientation(tiff)};
}

}  // namespace convoy::detail
