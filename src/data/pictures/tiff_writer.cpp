#include "data/pictures/codecs.hpp"
#include "data/pictures/output_rows.hpp"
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

void set_tiff_samples(TiffFile& tiff, const OutputRows& rows, const Palette& palette) {
  tiff.set(TIFFTAG_IMAGELENGTH, static_cast<uint32_t>(rows.height()));
  tiff.set(TIFFTAG_IMAGEWIDTH, static_cast<uint32_t>(rows.width()));
  tiff.set(TIFFTAG_BITSPERSAMPLE, rows.bits());
  tiff.set(TIFFTAG_SAMPLESPERPIXEL, rows.channels());
  tiff.set(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
  if (rows.is_indexed()) {
    set_tiff_palette(tiff, palette);
  } else {
    tiff.set(TIFFTAG_PHOTOMETRIC, rows.is_grey() ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB);
  }
  if (rows.has_alpha()) {
    const uint16_t meaning = EXTRASAMPLE_UNASSALPHA;
    tiff.set(TIFFTAG_EXTRASAMPLES, 1, &meaning);
  }
  if (const std::string_view profile = rows.colour_profile(); !profile.empty()) {
    tiff.set(TIFFTAG_ICCPROFILE, static_cast<uint32_t>(profile.size()), profile.data());
  }
}

}  // namespace

void write_tiff(PendingFile& file, const Picture& picture) {
  constexpr int64_t strip_bytes = int64_t{1} << 18;
  constexpr int64_t most_classic_bytes = 4'000'000'000;  // with room for what does not compress
  OutputRows rows(picture, {.grey = true, .sixteen_bits = true, .alpha = true, .palette = true});
  const int64_t row_bytes = rows.width() * rows.channels() * rows.bits() / 8;

  TiffFile tiff(file, /*is_big=*/rows.height() * row_bytes > most_classic_bytes);
  set_tiff_samples(tiff, rows, picture.palette);
  tiff.set(TIFFTAG_ROWSPERSTRIP, static_cast<uint32_t>(strip_bytes / row_bytes + 1));
  tiff.set(TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE);
  tiff.set(TIFFTAG_ZIPQUALITY, 1);
  if (!rows.is_indexed()) tiff.set(TIFFTAG_PREDICTOR, PREDICTOR_HORIZONTAL);
  for (int64_t y = 0; y < rows.height(); ++y) {
    tiff.require(TIFFWriteScanline(tiff.handle(), rows.row(y), y, 0) == 1);
  }
  tiff.require(TIFFFlush(tiff.handle()) == 1);
}

}  // namespace convoy::detail
