// Copies the patches of cuda/products/compiled/patches.hpp. NVRTC alone compiles this.
#pragma once

#include "cuda/products/compiled/patches.hpp"
#include "cuda/products/compiled/tensor_copies.cuh"

namespace convoy::detail::cuda {

struct Tile {
  int line, column;

  static Tile numbered(const PatchWork& work, int number, int lines) {
    const auto [down, across] = work.tiles_across.divide(number);
    return {down * lines, across * tile_columns};
  }
};

/// Where a patch starts, but for its tile.
struct PatchOrigin {
  int channel, top, left;
};

/// Starts the lines that are this warp's share, by one of its lanes.
template <PatchShape Shape, int Warps>
void start_patch(const unsigned char* to, const TensorMap& from, PatchOrigin origin,
                 const PatchWork& work, Tile tile, int warp, Arrivals arrivals) {
#pragma unroll
  for (int first = 0; first < Shape.lines; first += Warps) {
    const int line = first + warp;
    if (first + Warps > Shape.lines && line >= Shape.lines) break;
    const auto [sample, row] = work.lines_of_picture.divide(tile.line + line);
    arrivals.start_copy(to + line * Shape.line_pitch(), from, origin.channel,
                        tile.column - origin.left, row - origin.top, sample);
  }
}

}  // namespace convoy::detail::cuda
