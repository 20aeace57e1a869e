#include "data/pictures/codecs.hpp"
#include "data/pictures/measurements.hpp"
#include "data/pictures/output_rows.hpp"
#include "data/pictures/pixels.hpp"
#include "data/pictures/tiff_file.hpp"

namespace convoy::detail {
namespace {

void set_tiff_palette(TiffFile& tiff, const Palette& palette) {
  std::array<std::array<uint16_t, 256>, 3> map{};
  for (size_t i = 0; i < palette.size(); ++i) {
    for (size_t c = 0; c < 3; ++c) map[c][i] = palette[i][c] * 257;
  }
  tiff.set(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_PALETTE);
  tiff.set(TIFFTAG_COLORMAP, map[0].data(), map[1].data(), map[2].data());
}

void set_tiff_shape(TiffFile& tiff, Size2 size, int samples, int bits) {
  constexpr int64_t strip_bytes = int64_t{1} << 18;
  const int64_t row_bytes = size[1] * samples * bits / 8;
  tiff.set(TIFFTAG_IMAGELENGTH, static_cast<uint32_t>(size[0]));
  tiff.set(TIFFTAG_IMAGEWIDTH, static_cast<uint32_t>(size[1]));
  tiff.set(TIFFTAG_BITSPERSAMPLE, bits);
  tiff.set(TIFFTAG_SAMPLESPERPIXEL, samples);
  tiff.set(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
  tiff.set(TIFFTAG_ROWSPERSTRIP, static_cast<uint32_t>(strip_bytes / row_bytes + 1));
  tiff.set(TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE);
  tiff.set(TIFFTAG_ZIPQUALITY, 1);
}

/// Anything but RGB is grey, followed by bands of no stated kind.
void set_tiff_channels(TiffFile& tiff, int64_t channels, bool has_alpha) {
  tiff.set(TIFFTAG_PHOTOMETRIC, channels == 3 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK);
  std::vector<uint16_t> extras(channels == 3 ? 0 : channels - 1, EXTRASAMPLE_UNSPECIFIED);
  if (has_alpha) extras.push_back(EXTRASAMPLE_UNASSALPHA);
  if (!extras.empty())
    tiff.set(TIFFTAG_EXTRASAMPLES, static_cast<int>(extras.size()), extras.data());
}

bool needs_big_tiff(Size2 size, int samples, int bits) {
  constexpr int64_t most_classic_bytes = 4'000'000'000;  // with room for what does not compress
  return size[0] * size[1] * samples * bits / 8 > most_classic_bytes;
}

void write_tiff_rows(TiffFile& tiff, int64_t height, const auto& row) {
  for (int64_t y = 0; y < height; ++y)
    tiff.require(TIFFWriteScanline(tiff.handle(), row(y), y, 0) == 1);
  tiff.require(TIFFFlush(tiff.handle()) == 1);
}

void write_tiff_measurements(PendingFile& file, const Picture& picture) {
  const Tensor& pixels = picture.pixels;
  const bool has_alpha = picture.alpha.defined(), are_floats = pixels.dtype() == DType::f32;
  const Size2 size = size_of(pixels);
  const int samples = static_cast<int>(pixels.dim(1)) + has_alpha;
  const int bits = 8 * static_cast<int>(bytes_of(pixels.dtype()));
  TiffFile tiff(file, needs_big_tiff(size, samples, bits));
  set_tiff_shape(tiff, size, samples, bits);
  set_tiff_channels(tiff, pixels.dim(1), has_alpha);
  if (are_floats) tiff.set(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_IEEEFP);
  // Floats have a predictor of their own, which many programs cannot undo.
  if (!are_floats) tiff.set(TIFFTAG_PREDICTOR, PREDICTOR_HORIZONTAL);
  const Tensor row = blank_picture(pixels.dtype(), samples, {1, size[1]});
  write_tiff_rows(tiff, size[0], [&](int64_t y) {
    const Region line{{y, 0}, {1, size[1]}};
    paste(row, cut_out(pixels, line), {0, 0});
    if (has_alpha)
      paste(row, with_depth(cut_out(picture.alpha, line), row.dtype()), {0, 0}, samples - 1);
    return address_of(row);
  });
}

}  // namespace

void write_tiff(PendingFile& file, const Picture& picture) {
  if (picture.pixels.defined() && are_measurements(picture.pixels))
    return write_tiff_measurements(file, picture);
  OutputRows rows(picture, {.grey = true, .sixteen_bits = true, .alpha = true, .palette = true});
  const Size2 size{rows.height(), rows.width()};
  TiffFile tiff(file, needs_big_tiff(size, rows.channels(), rows.bits()));
  set_tiff_shape(tiff, size, rows.channels(), rows.bits());
  if (rows.is_indexed()) {
    set_tiff_palette(tiff, picture.palette);
  } else {
    set_tiff_channels(tiff, rows.is_grey() ? 1 : 3, rows.has_alpha());
    tiff.set(TIFFTAG_PREDICTOR, PREDICTOR_HORIZONTAL);
  }
  if (const std::string_view profile = rows.colour_profile(); !profile.empty()) {
    tiff.set(TIFFTAG_ICCPROFILE, static_cast<uint32_t>(profile.size()), profile.data());
  }
  write_tiff_rows(tiff, rows.height(), [&](int64_t y) { return rows.row(y); });
}

}  // namespace convoy::detail
