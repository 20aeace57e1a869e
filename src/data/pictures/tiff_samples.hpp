// A TIFF page's samples: what they mean, and how the file holds them.
#pragma once

#include <cstdlib>
#include <memory>
#include <span>
#include <vector>

#include "data/pictures/picture.hpp"
#include "data/pictures/tiff_file.hpp"

namespace convoy::detail {

/// Zeros that take no memory until they are written, as most never are under a damaged header.
template <class T>
std::unique_ptr<T, decltype(&std::free)> untouched_zeros(size_t count) {
  auto* zeros = static_cast<T*>(std::calloc(count, sizeof(T)));
  if (!zeros) throw std::bad_alloc();
  return {zeros, std::free};
}

/// What a pixel's samples are: its colours, then any further bands, of which one may be alpha.
struct TiffSamples {
  /// Throws for samples that Convoy cannot read.
  explicit TiffSamples(const TiffFile& tiff);

  /// Whether they are levels from black to white, and not numbers in units of their own.
  [[nodiscard]] bool are_levels() const { return format == SAMPLEFORMAT_UINT && bits <= 16; }
  [[nodiscard]] bool has_alpha() const { return alpha < count; }
  /// Of the picture, in which CMYK is RGB.
  [[nodiscard]] int channels() const { return count - has_alpha() - (colours == 4); }
  /// The place of a channel among the samples.
  [[nodiscard]] int place_of(int channel) const { return channel + (channel >= alpha); }

  int count, bits, format, model, colours;
  /// Its place, or `count`.
  int alpha;
  bool is_premultiplied = false;
};

/// Rows of interleaved samples, however the file divides and packs them. A strip is read as a tile
/// that is as wide as the picture; one row of tiles, in all its planes, is held at a time.
class TiffRows {
 public:
  TiffRows(const TiffFile& tiff, const TiffSamples& samples, int64_t height, int64_t width);

  // Rows must be asked for from the top down.
  void read(int64_t y, std::span<uint16_t> levels);
  /// What a float cannot hold becomes NaN.
  void read(int64_t y, std::span<float> numbers);

 private:
  [[nodiscard]] uint8_t* tile(int64_t plane, int64_t column) const;
  void read_tiles(int64_t top);
  /// `sample(line, index)` unpacks one.
  template <class T, class Sample>
  void unpack(int64_t y, std::span<T> row, const Sample& sample);
  template <class Stored, class T>
  void unpack_as(int64_t y, std::span<T> row);

  const TiffFile& tiff_;
  bool is_tiled_;
  int bits_, format_;
  int64_t height_, width_, planes_, per_plane_;
  int64_t tile_height_, tile_width_, line_bytes_, tiles_across_ = 0;
  std::unique_ptr<uint8_t, decltype(&std::free)> tiles_{nullptr, std::free};
};

/// A page whose samples are no levels, as floats in their own units, with NaN for missing data.
Picture read_tiff_numbers(const TiffFile& tiff, const TiffSamples& samples, int64_t height,
                          int64_t width);

}  // namespace convoy::detail
