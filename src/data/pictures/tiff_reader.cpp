#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "data/pictures/binary_fields.hpp"
#include "data/pictures/codecs.hpp"
#include "data/pictures/raster.hpp"
#include "data/pictures/tiff_file.hpp"
#include "graph/portable.hpp"

namespace convoy::detail {
namespace {

/// Zeros that take no memory until they are written, as most never are under a damaged header.
template <class T>
std::unique_ptr<T, decltype(&std::free)> untouched_zeros(size_t count) {
  auto* zeros = static_cast<T*>(std::calloc(count, sizeof(T)));
  if (!zeros) throw std::bad_alloc();
  return {zeros, std::free};
}

/// What a pixel's samples are: its colours, then perhaps alpha, then perhaps padding.
struct TiffSamples {
  explicit TiffSamples(const TiffFile& tiff)
      : count(tiff.get<uint16_t>(TIFFTAG_SAMPLESPERPIXEL)),
        bits(tiff.get<uint16_t>(TIFFTAG_BITSPERSAMPLE)),
        model(tiff.get<uint16_t>(TIFFTAG_PHOTOMETRIC,
                                 count < 3 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB)),
        colours(colours_of_model(tiff)) {
    uint16_t extra_count = 0;
    const uint16_t* extras = nullptr;
    TIFFGetField(tiff.handle(), TIFFTAG_EXTRASAMPLES, &extra_count, &extras);
    if (extra_count > 0 && count > colours) {
      is_premultiplied = extras[0] == EXTRASAMPLE_ASSOCALPHA;
      has_alpha = is_premultiplied || extras[0] == EXTRASAMPLE_UNASSALPHA;
    }
    require_known_depth(tiff);
    is_padded = model == PHOTOMETRIC_RGB && count == 4 && !has_alpha;
    if (count != colours + has_alpha + is_padded) refuse_channels();
  }

  [[noreturn]] void refuse_channels() const {
    fail("its {} channels are neither grey nor colour; save them as a .npy array", count);
  }

  int count, bits, model, colours;
  bool has_alpha = false, is_premultiplied = false;
  /// RGBX, if the fourth sample turns out to hold nothing. It may as well be a band of infrared.
  bool is_padded = false;

 private:
  [[nodiscard]] int colours_of_model(const TiffFile& tiff) const {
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

  void require_known_depth(const TiffFile& tiff) const {
    const auto format = tiff.get<uint16_t>(TIFFTAG_SAMPLEFORMAT);
    const bool is_unsigned = format == SAMPLEFORMAT_UINT || format == SAMPLEFORMAT_VOID;
    if (!is_unsigned || bits < 1 || bits > 16) {
      const std::string_view other = format == SAMPLEFORMAT_INT ? "signed" : "floating-point";
      fail("its samples are {}-bit {}, not unsigned of up to 16 bits; save them as a .npy array",
           bits, is_unsigned ? "unsigned" : other);
    }
    if (model == PHOTOMETRIC_PALETTE && (bits > 8 || (has_alpha && bits != 8))) {
      fail("a palette{} cannot have {}-bit indices", has_alpha ? " with alpha" : "", bits);
    }
  }
};

/// Rows of interleaved samples, however the file divides and packs them. A strip is read as a tile
/// that is as wide as the picture; one band of tiles, in all its planes, is held at a time.
class TiffRows {
 public:
  TiffRows(const TiffFile& tiff, const TiffSamples& samples, int64_t height, int64_t width)
      : tiff_(tiff),
        is_tiled_(TIFFIsTiled(tiff.handle()) != 0),
        bits_(samples.bits),
        height_(height),
        width_(width),
        planes_(tiff.get<uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE ? samples.count
                                                                                  : 1),
        per_plane_(samples.count / planes_),
        tile_height_(is_tiled_
                         ? tiff.get<uint32_t>(TIFFTAG_TILELENGTH)
                         : std::min<int64_t>(tiff.get<uint32_t>(TIFFTAG_ROWSPERSTRIP), height)),
        tile_width_(is_tiled_ ? tiff.get<uint32_t>(TIFFTAG_TILEWIDTH) : width),
        line_bytes_((tile_width_ * per_plane_ * bits_ + 7) / 8),
        row_(width * samples.count) {
    require_plausible_size(tile_height_, tile_width_);
    require_plausible_size(tile_height_, width);
    tiles_across_ = ceil_div(width, tile_width_);
    band_ = untouched_zeros<uint8_t>(planes_ * tiles_across_ * tile_height_ * line_bytes_);
  }

  /// Rows must be asked for from the top down.
  std::span<uint16_t> read(int64_t y) {
    if (y % tile_height_ == 0) read_band(y);
    for (int64_t plane = 0; plane < planes_; ++plane) {
      for (int64_t column = 0; column < tiles_across_; ++column) {
        const int64_t left = column * tile_width_;
        unpack(tile(plane, column) + y % tile_height_ * line_bytes_,
               std::min(tile_width_, width_ - left) * per_plane_,
               &row_[left * per_plane_ * planes_ + plane]);
      }
    }
    return row_;
  }

 private:
  [[nodiscard]] uint8_t* tile(int64_t plane, int64_t column) const {
    return band_.get() + (plane * tiles_across_ + column) * tile_height_ * line_bytes_;
  }

  void read_band(int64_t top) {
    TIFF* file = tiff_.handle();
    const int64_t lines = is_tiled_ ? tile_height_ : std::min(tile_height_, height_ - top);
    const auto decode = is_tiled_ ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
    for (int64_t plane = 0; plane < planes_; ++plane) {
      for (int64_t column = 0; column < tiles_across_; ++column) {
        const uint32_t index = is_tiled_
                                   ? TIFFComputeTile(file, column * tile_width_, top, 0, plane)
                                   : TIFFComputeStrip(file, top, plane);
        const int64_t bytes = lines * line_bytes_;
        tiff_.require(decode(file, index, tile(plane, column), bytes) == bytes);
      }
    }
  }

  void unpack(const uint8_t* line, int64_t count, uint16_t* to) const {
    if (bits_ == 8) {
      for (int64_t i = 0; i < count; ++i) to[i * planes_] = line[i];
    } else if (bits_ == 16) {  // libtiff has put these in the machine's byte order
      for (int64_t i = 0; i < count; ++i) std::memcpy(&to[i * planes_], line + 2 * i, 2);
    } else {
      for (int64_t i = 0; i < count; ++i) to[i * planes_] = packed_sample(line, i, bits_);
    }
  }

  const TiffFile& tiff_;
  bool is_tiled_;
  int bits_;
  int64_t height_, width_, planes_, per_plane_;
  int64_t tile_height_, tile_width_, line_bytes_, tiles_across_ = 0;
  std::unique_ptr<uint8_t, decltype(&std::free)> band_{nullptr, std::free};
  std::vector<uint16_t> row_;
};

/// Rewrites a row in place as grey or RGB, followed by any alpha, on the same scale.
std::span<uint16_t> convert_tiff_row(std::span<uint16_t> row, const TiffSamples& samples) {
  const uint32_t full = (1U << samples.bits) - 1;
  const int lights = std::min(samples.colours, 3);
  if (samples.count == lights + samples.has_alpha && !samples.is_premultiplied &&
      samples.model != PHOTOMETRIC_MINISWHITE) {
    return row;
  }
  size_t end = 0;
  for (size_t at = 0; at < row.size(); at += samples.count) {
    const uint32_t opacity = samples.has_alpha ? row[at + samples.colours] : full;
    const auto straight = [&](int c) -> uint32_t {
      if (!samples.is_premultiplied || opacity == 0) return row[at + c];
      return std::min(rescale(row[at + c], opacity, full), full);
    };
    const bool is_ink = samples.model == PHOTOMETRIC_MINISWHITE || samples.colours == 4;
    const uint32_t black = samples.colours == 4 ? straight(3) : 0;
    for (int c = 0; c < lights; ++c) {
      row[end++] = is_ink ? light_through_inks(straight(c), black, full) : straight(c);
    }
    if (samples.has_alpha) row[end++] = opacity;
  }
  return row.first(end);
}

Tensor read_tiff_raster(const TiffFile& tiff, const TiffSamples& samples, int64_t height,
                        int64_t width) {
  const bool is_deep = samples.bits > 8;
  const uint32_t full = (1U << samples.bits) - 1, new_full = is_deep ? 65535 : 255;
  const int channels = std::min(samples.colours, 3) + samples.has_alpha;
  TiffRows rows(tiff, samples, height, width);
  Tensor raster = allocate_raster(is_deep ? DType::u16 : DType::u8, channels, height, width);
  uint32_t padding = 0;
  for (int64_t y = 0; y < height; ++y) {
    const std::span<uint16_t> stored = rows.read(y);
    if (samples.is_padded) {
      if (y == 0 && stored[3] == full) padding = full;
      for (size_t at = 3; at < stored.size(); at += 4) {
        if (stored[at] != padding) samples.refuse_channels();
      }
    }
    const std::span<uint16_t> row = convert_tiff_row(stored, samples);
    if (full != new_full && samples.model != PHOTOMETRIC_PALETTE) {
      for (uint16_t& sample : row) sample = rescale(sample, full, new_full);
    }
    store_row(raster, y, row);
  }
  return raster;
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
  if (compression == COMPRESSION_NONE)
    require_enough_bytes(bytes.size(), height, width, 8.0 / samples.bits);

  Picture picture = picture_from_raster(samples.model == PHOTOMETRIC_YCBCR
                                            ? read_tiff_ycbcr(tiff, height, width)
                                            : read_tiff_raster(tiff, samples, height, width));
  picture.colour_profile = tiff_bytes(tiff, TIFFTAG_ICCPROFILE);
  if (samples.model == PHOTOMETRIC_PALETTE) {
    const Tensor alpha = picture.alpha;
    picture = picture_from_indices(picture.pixels, read_tiff_palette(tiff, samples.bits),
                                   picture.colour_profile);
    picture.alpha = alpha;
  }
  // A WebP strip may be lossless, but the tags do not say.
  picture.is_lossy = samples.model == PHOTOMETRIC_YCBCR || compression == COMPRESSION_JPEG ||
                     compression == COMPRESSION_OJPEG || compression == COMPRESSION_WEBP;
  return {std::move(picture), tiff_orientation(tiff)};
}

}  // namespace convoy::detail
