// Brings patches into shared memory.
#pragma once

#include "cuda/launch.cuh"
#include "cuda/products/conv_tiling.hpp"

namespace convoy::detail::cuda {

/// The part of a tensor that a patch shows.
struct PatchOrigin {
  PixelGrid::Place corner;
  int first_channel;
  /// The values of each cell that exist.
  int span;
};

__device__ inline PatchOrigin origin_under(const Tiling& tiling, int tile, int first_channel) {
  const auto [n, i, j] = tiling.corner(tile);
  return {{n, i * tiling.row_stride - tiling.row_padding,
           j * tiling.column_stride - tiling.column_padding},
          first_channel,
          tiling.span};
}

/// Where a chunk comes from and goes to. Its values from `begin` to before `end` exist.
struct ChunkMove {
  int from, to, begin, end;

  __device__ ChunkMove(const Patch& patch, const PatchOrigin& origin, int index) {
    const auto [cell, chunk] = patch.chunks.divide(index);
    const auto [row, column] = patch.columns.divide(cell);
    const int i = origin.corner.i + row;
    const int row_length = patch.width * patch.channels;
    const int in_row = (origin.corner.j + column * patch.column_step) * patch.channels +
                       origin.first_channel + chunk * chunk_values;
    const bool has_row = row < patch.rows && i >= 0 && i < patch.height;
    from = has_row ? (origin.corner.n * patch.height + i) * row_length + in_row : 0;
    to = cell * patch.pitch + chunk * chunk_bytes;
    begin = -in_row;
    end = has_row ? min(origin.span - chunk * chunk_values, row_length - in_row) : 0;
  }
};

/// Aligned chunks are only started on their way. Others pass through the registers.
__device__ inline void load_patch(const Patch& patch, const BFloat16* source,
                                  const PatchOrigin& origin, unsigned char* to) {
  const int count = patch.cells * patch.chunks.value;
  if (patch.is_aligned) {
#pragma unroll 2
    for (int index = threadIdx.x; index < count; index += blockDim.x) {
      const ChunkMove move(patch, origin, index);
      const bool exists = move.begin <= 0 && move.end > 0;
      start_copy(to + move.to, source + (exists ? move.from : 0), exists);
    }
    return;
  }
  constexpr int in_flight = 4;
#pragma unroll 1
  for (int first = threadIdx.x; first < count; first += in_flight * blockDim.x) {
    uint32_t values[in_flight][chunk_values];
    int places[in_flight];
#pragma unroll
    for (int i = 0; i < in_flight; ++i) {
      const ChunkMove move(patch, origin, first + i * blockDim.x);
      const auto below = [](int k) { return (1U << min(max(k, 0), chunk_values)) - 1; };
      const uint32_t exist = below(move.end) & ~below(move.begin);
      const BFloat16* from = source + move.from;
#pragma unroll
      for (int k = 0; k < chunk_values; ++k)
        values[i][k] = (exist & 1 << k) != 0 ? from[k].bits : 0;
      places[i] = move.to;
    }
#pragma unroll
    for (int i = 0; i < in_flight; ++i) {
      if (first + i * blockDim.x >= count) break;
      const auto pair = [&](int k) { return __byte_perm(values[i][k], values[i][k + 1], 0x5410); };
      *reinterpret_cast<uint4*>(to + places[i]) = {pair(0), pair(2), pair(4), pair(6)};
    }
  }
}

/// Calls `load(tile, stage)` and later `work(tile, stage)` for each of the block's tiles. With two
/// stages, the next tile is on its way during the work.
template <class Load, class Work>
__device__ void for_own_tiles(int tiles, int stages, const Load& load, const Work& work) {
  const int lead = (stages - 1) * gridDim.x;
  int stage = 0;
#pragma unroll 1
  for (int next = blockIdx.x; next < tiles + lead; next += gridDim.x) {
    if (next < tiles) load(next, stage);
    end_group_of_copies();
    stage ^= stages - 1;
    if (next < lead) continue;
    stages == 2 ? wait_for_copies<1>() : wait_for_copies<0>();
    __syncthreads();
    work(next - lead, stage);
    __syncthreads();
  }
}

}  // namespace convoy::detail::cuda
