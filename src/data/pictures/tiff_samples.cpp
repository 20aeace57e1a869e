#include "data/pictures/tiff_samples.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/errors.hpp"
#include "data/pictures/raster.hpp"
#include "graph/portable.hpp"

namespace convoy::detail {
namespace {

int colours_of_tiff_model(const TiffFile& tiff, int model) {
  switch (model) {
    case PHOTOMETRIC_MINISWHITE:
    case PHOTOMETRIC_MINISBLACK:
    case PHOTOMETRIC_PALETTE: return 1;
    case PHOTOMETRIC_RGB:
    case PHOTOMETRIC_YCBCR: return 3;
    case PHOTOMETRIC_SEPARATED:
      if (tiff.get<uint16_t>(TIFFTAG_INKSET) == INKSET_CMYK) return 4;
      [[fallthrough]];
    default:
      fail("its colours are not grey, RGB, CMYK or YCbCr (photometric interpretation {})", model);
  }
}

void require_known_tiff_type(const TiffSamples& samples) {
  const int bits = samples.bits;
  if (samples.format > SAMPLEFORMAT_IEEEFP) fail("its samples are complex numbers");
  const bool is_float = samples.format == SAMPLEFORMAT_IEEEFP;
  const bool fills_words =
      std::has_single_bit<unsigned>(bits) && bits >= (is_float ? 16 : 8) && bits <= 64;
  if (bits < 1 || !(samples.are_levels() || fills_words)) {
    fail("its samples are {} of {} bits; save them with 16, 32 or 64",
         is_float ? "floats" : "whole numbers", bits);
  }
}

void require_usable_tiff_model(const TiffSamples& samples) {
  const int model = samples.model, least = samples.colours + samples.has_alpha();
  const bool is_plain = model == PHOTOMETRIC_MINISBLACK || model == PHOTOMETRIC_RGB;
  if (samples.count < least || (samples.count > least && !is_plain)) {
    fail("its {} channels do not suit its photometric interpretation, {}", samples.count, model);
  }
  if (!samples.are_levels() && !is_plain && model != PHOTOMETRIC_MINISWHITE)
    fail("a palette, CMYK or YCbCr needs unsigned samples of up to 16 bits");
  if (model == PHOTOMETRIC_PALETTE &&
      (samples.bits > 8 || (samples.has_alpha() && samples.bits != 8))) {
    fail("a palette{} cannot have {}-bit indices", samples.has_alpha() ? " with alpha" : "",
         samples.bits);
  }
}

/// libtiff has put whole words in the machine's byte order.
template <class Stored>
Stored tiff_word_at(const uint8_t* line, int64_t index) {
  Stored word;
  std::memcpy(&word, line + index * sizeof(word), sizeof(word));
  return word;
}

float tiff_half_at(const uint8_t* line, int64_t index) {
  const auto bits = tiff_word_at<uint16_t>(line, index);
  const int exponent = bits >> 10 & 31, fraction = bits & 1023;
  if (exponent == 31) return NAN;
  const float size = std::ldexp(static_cast<float>(fraction + (exponent > 0 ? 1024 : 0)),
                                std::max(exponent, 1) - 25);
  return bits >> 15 ? -size : size;
}

float tiff_double_at(const uint8_t* line, int64_t index) {
  const auto number = tiff_word_at<double>(line, index);
  return std::abs(number) <= std::numeric_limits<float>::max() ? static_cast<float>(number) : NAN;
}

}  // namespace

TiffSamples::TiffSamples(const TiffFile& tiff)
    : count(tiff.get<uint16_t>(TIFFTAG_SAMPLESPERPIXEL)),
      bits(tiff.get<uint16_t>(TIFFTAG_BITSPERSAMPLE)),
      format(tiff.get<uint16_t>(TIFFTAG_SAMPLEFORMAT)),
      model(tiff.get<uint16_t>(TIFFTAG_PHOTOMETRIC,
                               count < 3 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB)),
      colours(colours_of_tiff_model(tiff, model)),
      alpha(count) {
  if (format == SAMPLEFORMAT_VOID) format = SAMPLEFORMAT_UINT;
  uint16_t extra_count = 0;
  const uint16_t* extras = nullptr;
  TIFFGetField(tiff.handle(), TIFFTAG_EXTRASAMPLES, &extra_count, &extras);
  for (int k = 0; k < std::min<int>(extra_count, count - colours) && !has_alpha(); ++k) {
    is_premultiplied = extras[k] == EXTRASAMPLE_ASSOCALPHA;
    if (is_premultiplied || extras[k] == EXTRASAMPLE_UNASSALPHA) alpha = colours + k;
  }
  require_known_tiff_type(*this);
  require_usable_tiff_model(*this);
}

TiffRows::TiffRows(const TiffFile& tiff, const TiffSamples& samples, int64_t height, int64_t width)
    : tiff_(tiff),
      is_tiled_(TIFFIsTiled(tiff.handle()) != 0),
      bits_(samples.bits),
      format_(samples.format),
      height_(height),
      width_(width),
      planes_(tiff.get<uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE ? samples.count
                                                                                : 1),
      per_plane_(samples.count / planes_),
      tile_height_(is_tiled_ ? tiff.get<uint32_t>(TIFFTAG_TILELENGTH)
                             : std::min<int64_t>(tiff.get<uint32_t>(TIFFTAG_ROWSPERSTRIP), height)),
      tile_width_(is_tiled_ ? tiff.get<uint32_t>(TIFFTAG_TILEWIDTH) : width),
      line_bytes_((tile_width_ * per_plane_ * bits_ + 7) / 8) {
  require_plausible_size(tile_height_, tile_width_, samples.channels());
  require_plausible_size(tile_height_, width, samples.channels());
  tiles_across_ = ceil_div(width, tile_width_);
  tiles_ = untouched_zeros<uint8_t>(planes_ * tiles_across_ * tile_height_ * line_bytes_);
}

uint8_t* TiffRows::tile(int64_t plane, int64_t column) const {
  return tiles_.get() + (plane * tiles_across_ + column) * tile_height_ * line_bytes_;
}

void TiffRows::read_tiles(int64_t top) {
  TIFF* file = tiff_.handle();
  const int64_t lines = is_tiled_ ? tile_height_ : std::min(tile_height_, height_ - top);
  const auto decode = is_tiled_ ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
  for (int64_t plane = 0; plane < planes_; ++plane) {
    for (int64_t column = 0; column < tiles_across_; ++column) {
      const uint32_t index = is_tiled_ ? TIFFComputeTile(file, column * tile_width_, top, 0, plane)
                                       : TIFFComputeStrip(file, top, plane);
      const int64_t bytes = lines * line_bytes_;
      tiff_.require(decode(file, index, tile(plane, column), bytes) == bytes);
    }
  }
}

template <class T, class Sample>
void TiffRows::unpack(int64_t y, std::span<T> row, const Sample& sample) {
  if (y % tile_height_ == 0) read_tiles(y);
  const int64_t step = planes_;
  for (int64_t plane = 0; plane < planes_; ++plane) {
    for (int64_t column = 0; column < tiles_across_; ++column) {
      const int64_t left = column * tile_width_;
      const int64_t count = std::min(tile_width_, width_ - left) * per_plane_;
      const uint8_t* line = tile(plane, column) + y % tile_height_ * line_bytes_;
      T* to = &row[left * per_plane_ * planes_ + plane];
      for (int64_t i = 0; i < count; ++i) to[i * step] = sample(line, i);
    }
  }
}

template <class Stored, class T>
void TiffRows::unpack_as(int64_t y, std::span<T> row) {
  unpack(y, row, [](const uint8_t* line, int64_t i) {
    return static_cast<T>(tiff_word_at<Stored>(line, i));
  });
}

void TiffRows::read(int64_t y, std::span<uint16_t> levels) {
  if (bits_ == 8) return unpack_as<uint8_t>(y, levels);
  if (bits_ == 16) return unpack_as<uint16_t>(y, levels);
  unpack(y, levels, [&](const uint8_t* line, int64_t i) { return packed_sample(line, i, bits_); });
}

void TiffRows::read(int64_t y, std::span<float> numbers) {
  if (format_ == SAMPLEFORMAT_IEEEFP) {
    if (bits_ == 32) return unpack_as<float>(y, numbers);
    return unpack(y, numbers, bits_ == 16 ? tiff_half_at : tiff_double_at);
  }
  const bool is_signed = format_ == SAMPLEFORMAT_INT;
  switch (bits_) {
    case 8: return unpack_as<int8_t>(y, numbers);
    case 16: return unpack_as<int16_t>(y, numbers);
    case 32: return is_signed ? unpack_as<int32_t>(y, numbers) : unpack_as<uint32_t>(y, numbers);
    default: return is_signed ? unpack_as<int64_t>(y, numbers) : unpack_as<uint64_t>(y, numbers);
  }
}

}  // namespace convoy::detail
