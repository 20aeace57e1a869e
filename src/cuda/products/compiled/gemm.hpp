// A Gather as a product of matrices on Hopper's tensor cores: an implicit GEMM. A block owns some
// target channels of one group (blockIdx.x), in one tile of pixels after another (blockIdx.y). Its
// copies into shared memory run several steps ahead, also across the end of a tile.
#pragma once

#include "cuda/products/compiled/gather.hpp"

namespace convoy::detail::cuda {

/// What such a kernel is compiled for.
struct GemmForm {
  /// A step takes this much of the depth, which is one line of shared memory for each pixel.
  static constexpr int step = 64, line_bytes = 128;

  /// Each warpgroup takes 64 pixels of a tile.
  int warpgroups, columns, stages, resident;
  /// The channels that are copied together from the source, and that a thread has in the epilogue.
  int piece, width;
  int depth;
  bool is_flat, is_transposed;

  [[nodiscard]] constexpr int threads() const { return 128 * warpgroups; }
  [[nodiscard]] constexpr int rows() const { return 64 * warpgroups; }
  /// For the epilogue, the tile's results take the place of its last step.
  [[nodiscard]] constexpr int result_pitch() const { return 2 * columns + 16; }
  [[nodiscard]] constexpr int stage_bytes() const {
    const int64_t operands = (rows() + round_up(columns, is_transposed ? 64 : 8)) * line_bytes;
    const int64_t results = round_up(int64_t{rows()} * result_pitch(), 8 * line_bytes);
    return static_cast<int>(operands > results ? operands : results);
  }
};

struct GemmWork {
  Gather gather;
  /// The target channels of a block.
  int span;
  Divisor blocks_in_group;
};

}  // namespace convoy::detail::cuda
