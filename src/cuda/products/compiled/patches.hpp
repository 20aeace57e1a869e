// Convolutions at stride 1 on Hopper's tensor cores, which load each pixel once for all the taps.
//
// The rows of all the batch's pictures are counted as one run of lines, with enough lines of zeros
// between two pictures to pad both. A tile is 8 columns of some lines, and its patch is what its
// windows cover. In shared memory a pixel is one of wgmma's rows, so any 8 neighbours are one of
// its blocks, and a tap is only an offset.
#pragma once

#include "cuda/divisor.hpp"
#include "cuda/products/compiled/tensor_map.hpp"

namespace convoy::detail::cuda {

/// A product has so many target channels.
inline constexpr int band_channels = 64;
inline constexpr int tile_columns = 8;

struct PatchShape {
  /// The channels are 16, 32 or 64, of which the last may be zeros.
  int lines, columns, channels;

  [[nodiscard]] constexpr int pixel_bytes() const { return 2 * channels; }
  [[nodiscard]] constexpr int line_pitch() const {
    return static_cast<int>(round_up(columns * pixel_bytes(), 128));
  }
  [[nodiscard]] constexpr int bytes() const { return lines * line_pitch(); }
  [[nodiscard]] constexpr int copied_bytes() const { return lines * columns * pixel_bytes(); }
};

struct PatchWork {
  /// Of the product's two operands.
  TensorMap maps[2];
  /// The zeros above the source, and to its left.
  int top, left;
  /// Of the target.
  int pixels, height, width;
  int sources, targets;
  Divisor lines_of_picture, tiles_across;
  int tiles;
};

/// For the forward pass and the input's gradient. A block owns a band of the target's channels
/// (blockIdx.x), and holds their filters. Its warpgroups take tiles of their own (blockIdx.y), and
/// take turns at the tensor cores: one multiplies while the others run their epilogues.
struct PatchConvForm {
  /// A tile's results are staged for the epilogue, with this many bytes for each pixel.
  static constexpr int result_pitch = 2 * band_channels + 16;

  int warpgroups, lines, filter_rows, filter_columns;
  /// The source's channels, as a patch has them and in 16s.
  int channels, steps;
  /// The packs of target channels that a block has.
  int lanes;
  int depth;
  bool is_transposed;

  [[nodiscard]] constexpr PatchShape patch() const {
    return {lines + filter_rows - 1, tile_columns + filter_columns - 1, channels};
  }
  [[nodiscard]] constexpr int pixels() const { return lines * tile_columns; }
  [[nodiscard]] constexpr int tap_bytes() const { return 2 * band_channels * channels; }
  [[nodiscard]] constexpr int filter_bytes() const {
    return filter_rows * filter_columns * tap_bytes();
  }
  [[nodiscard]] constexpr int warpgroup_bytes() const {
    return patch().bytes() + pixels() * result_pitch;
  }
  /// The barriers come last: two for each warpgroup, and one for the filters.
  [[nodiscard]] constexpr int barriers() const {
    return filter_bytes() + warpgroups * warpgroup_bytes();
  }
  [[nodiscard]] constexpr int bytes() const { return barriers() + 8 * (2 * warpgroups + 1); }
};

/// For the weight's gradient. A block owns a band of the filters (blockIdx.x) and some of their
/// channels (blockIdx.z), in one tile after another (blockIdx.y). A warpgroup owns a column of
/// taps.
struct PatchGradForm {
  int lines, stages, filter_rows, filter_columns, channels;

  /// Of a warpgroup's sums.
  [[nodiscard]] constexpr int columns() const { return filter_rows * channels; }
  [[nodiscard]] constexpr PatchShape patch() const {
    return {lines + filter_rows - 1, tile_columns + filter_columns - 1, channels};
  }
  [[nodiscard]] constexpr PatchShape tile() const { return {lines, tile_columns, band_channels}; }
  [[nodiscard]] constexpr int stage_bytes() const { return patch().bytes() + tile().bytes(); }
  /// Each stage has a barrier, after them all.
  [[nodiscard]] constexpr int bytes() const { return stages * (stage_bytes() + 8); }
};

}  // namespace convoy::detail::cuda
