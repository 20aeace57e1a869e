// The kernel of a PatchGradForm. NVRTC alone compiles this, after a constant `form` and
// `start_product`. The depth of a product is two lines of a tile. Its columns are the channels
// under a whole column of taps, which lie one line apart.
#pragma once

#include "cuda/products/compiled/patch_copies.cuh"
#include "cuda/products/compiled/wgmma.cuh"

namespace convoy::detail::cuda {

constexpr PatchShape patch = form.patch(), tile_of_dy = form.tile();
constexpr int tile_lines = form.lines, stages = form.stages, stage_bytes = form.stage_bytes(),
              channels = form.channels, filter_columns = form.filter_columns,
              taps = form.filter_rows * filter_columns, columns = form.columns(),
              patch_bytes = patch.bytes(),
              copied_bytes = patch.copied_bytes() + tile_of_dy.copied_bytes();

struct PatchGradPass {
  using Work = PatchWork;
  static constexpr int threads = filter_columns * warpgroup_threads, resident = 1;
};

using FilterSums = float[columns / 2];

inline int first_target() { return blockIdx.x * band_channels; }
inline int first_source() { return blockIdx.z * channels; }

inline void multiply_tile(FilterSums& sums, const unsigned char* stage, int tap_column) {
  constexpr int dy_line = tile_of_dy.line_pitch(), dy_pixel = tile_of_dy.pixel_bytes();
  constexpr int x_line = patch.line_pitch(), x_pixel = patch.pixel_bytes();
  const uint64_t dy = matrix_layout(dy_pixel, dy_line) | matrix_at(stage + patch_bytes);
  const uint64_t x =
      matrix_layout(x_pixel, x_line, x_line) | matrix_at(stage + tap_column * x_pixel);
#pragma unroll
  for (int line = 0; line < tile_lines; line += 2)
    start_product(sums, dy + line * dy_line / 16, x + line * x_line / 16);
}

/// Of each 8 columns, a thread has a pair in two rows.
inline void store_sums(const FilterSums& sums, const PatchWork& work, float* partials, int warp) {
  float* part = partials + int64_t{blockIdx.y} * work.targets * taps * work.sources;
#pragma unroll
  for (int i = 0; i < columns / 2; i += 2) {
    const int column = i / 4 * 8, tap = column / channels * filter_columns + warp / 4;
    const int target = first_target() + warp % 4 * 16 + i / 2 % 2 * 8 + threadIdx.x % 32 / 4;
    const int source = first_source() + column % channels + threadIdx.x % 4 * 2;
    if (target < work.targets && source < work.sources)
      Pack<float, 2>{{sums[i], sums[i + 1]}}.store(part + (target * taps + tap) * work.sources +
                                                   source);
  }
}

inline void sum_filter_grads(const PatchWork& work, const BFloat16*, const BFloat16*,
                             float* partials) {
  constexpr int warps = PatchGradPass::threads / 32;
  const int warp = own_warp();
  const auto stage_of = [](int turn) { return stage_memory + turn % stages * stage_bytes; };
  const auto arrivals_of = [](int turn) {
    return Arrivals(stage_memory + stages * stage_bytes + turn % stages * 8);
  };
  const auto number_of = [](int turn) -> int { return turn * gridDim.y + blockIdx.y; };
  const auto start_tile = [&](int turn) {
    if (number_of(turn) >= work.tiles || !is_elected()) return;
    const Tile tile = Tile::numbered(work, number_of(turn), tile_lines);
    if (warp == 0) arrivals_of(turn).expect(copied_bytes);
    start_patch<patch, warps>(stage_of(turn), work.maps[1], {first_source(), work.top, work.left},
                              work, tile, warp, arrivals_of(turn));
    start_patch<tile_of_dy, warps>(stage_of(turn) + patch_bytes, work.maps[0],
                                   {first_target(), 0, 0}, work, tile, warps - 1 - warp,
                                   arrivals_of(turn));
  };
  if (threadIdx.x < stages) arrivals_of(threadIdx.x).create();
  show_copies();
  __syncthreads();
  wait_for_operands();
#pragma unroll 1
  for (int turn = 0; turn + 1 < stages; ++turn) start_tile(turn);
  FilterSums sums = {};
#pragma unroll 1
  for (int turn = 0; number_of(turn) < work.tiles; ++turn) {
    arrivals_of(turn).wait(turn / stages);
    start_products(sums, [&] { multiply_tile(sums, stage_of(turn), warp / 4); });
    // The stage before this one is free once all have ended its products.
    wait_for_products<1>(sums);
    __syncthreads();
    start_tile(turn + stages - 1);
  }
  wait_for_products<0>(sums);
  store_sums(sums, work, partials, warp);
}

}  // namespace convoy::detail::cuda
