// How Convoy's own convolutions lay pictures out in shared memory.
//
// A block works on one tile of the result at a time, and holds the patch of the input under it. The
// patch is rows of cells, and a cell is chunks of eight values, which is what the tensor cores
// load. Usually a cell is one pixel's channels. Where those do not fill chunks, the patch is
// folded: a cell is all the pixels under one row of the filter, so that three channels waste
// little.
#pragma once

#include <optional>

#include "cuda/divisor.hpp"
#include "ops/conv.hpp"

namespace convoy::detail::cuda {

inline constexpr int chunk_values = 8;
inline constexpr int chunk_bytes = 16;

/// Whether the kernels can count in `int`, with room to spare.
bool fits_31_bits(const ConvProblem& problem);

/// Any pass of a convolution as the sliding of a window over a source.
struct Sliding {
  struct Pictures {
    int64_t height, width, channels;
  };
  int64_t samples, groups;
  Pictures source, target;
  Size2 filter;
  Window window;

  /// The input's gradient slides the flipped filters over dy, which needs a stride of 1. Gives
  /// nothing for that otherwise, or for too large a problem.
  static std::optional<Sliding> of(const ConvProblem& problem);

  [[nodiscard]] int64_t sources_in_group() const { return source.channels / groups; }
  [[nodiscard]] int64_t targets_in_group() const { return target.channels / groups; }
  [[nodiscard]] bool folds() const {
    return source.channels % chunk_values != 0 && groups == 1 && window.dilation[1] == 1;
  }
  /// The values in a cell, and the cells under the filter.
  [[nodiscard]] int64_t span() const { return sources_in_group() * (folds() ? filter[1] : 1); }
  [[nodiscard]] int64_t taps() const { return filter[0] * (folds() ? 1 : filter[1]); }
  [[nodiscard]] int64_t chunks_under_filter() const {
    return taps() * ceil_div(span(), chunk_values);
  }
};

struct Patch {
  /// Of the picture that it is read from.
  int height, width, channels;
  /// The picture's columns from one cell to the next.
  int column_step;
  int rows;
  Divisor columns, chunks;
  /// Cells beyond the rows are zeros.
  int cells;
  /// From one cell to the next, an odd number of chunks, so that eight cells meet no bank twice.
  int pitch;
  /// Whether every chunk is 16 aligned bytes of the picture.
  bool is_aligned;

  [[nodiscard]] CONVOY_HOST_DEVICE int bytes() const { return cells * pitch; }
};

/// A distance in the patch, for each row and each column of something.
struct PatchSteps {
  int down, across;
};

struct Tiling {
  /// With the best tiles of at most this many pixels. Gives nothing if their patch is huge.
  static std::optional<Tiling> of(const Sliding& sliding, int capacity);

  /// The patch of a tile of the target itself, in whole steps of 16 pixels.
  [[nodiscard]] Patch target_patch(const Sliding& sliding, int channels) const;

  int count;
  PixelGrid grid;
  int height;
  Divisor width;
  int target_height, target_width;
  int row_stride, column_stride, row_padding, column_padding;

  Patch patch;
  int span, chunks_under_filter;
  Divisor taps_across;
  PatchSteps of_pixel, of_tap;

  [[nodiscard]] CONVOY_HOST_DEVICE int pixels() const { return height * width.value; }

  /// The sample of a tile, and its first row and column in the target.
  [[nodiscard]] CONVOY_HOST_DEVICE PixelGrid::Place corner(int tile) const {
    const auto [n, down, across] = grid.place(tile);
    return {n, down * height, across * static_cast<int>(width.value)};
  }

  /// The sum of these two is where a chunk under the filter lies for a pixel of the tile. Those
  /// that do not exist lie on ones that do, and are multiplied by zero.
  [[nodiscard]] CONVOY_HOST_DEVICE int pixel_offset(int pixel) const {
    const auto [row, column] = width.divide(pixel < pixels() ? pixel : 0);
    return row * of_pixel.down + column * of_pixel.across;
  }
  [[nodiscard]] CONVOY_HOST_DEVICE int chunk_offset(int chunk) const {
    const auto [tap, part] = patch.chunks.divide(chunk < chunks_under_filter ? chunk : 0);
    const auto [row, column] = taps_across.divide(tap);
    return row * of_tap.down + column * of_tap.across + part * chunk_bytes;
  }

  /// The element of a filter [R, S, C] that meets a value of a chunk, or -1.
  [[nodiscard]] CONVOY_HOST_DEVICE int filter_element(int chunk, int value) const {
    const auto [tap, part] = patch.chunks.divide(chunk);
    const int position = part * chunk_values + value;
    return chunk < chunks_under_filter && position < span ? tap * span + position : -1;
  }
};

/// How many blocks share out the tiles, each taking about as many, if `resident` could.
int blocks_for(const Tiling& tiling, int64_t resident);

/// A kernel's name, from its warps and the sums that each holds.
std::string describe_own(int warps, int rows, int columns, int stages);

}  // namespace convoy::detail::cuda
