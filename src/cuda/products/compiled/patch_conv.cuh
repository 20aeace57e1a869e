// The kernel of a PatchConvForm. NVRTC alone compiles this, after a constant `form` and
// `start_product`. The filters are the left matrix, so a product can have up to 256 pixels.
#pragma once

#include "cuda/pointwise/program.cuh"
#include "cuda/products/compiled/patch_copies.cuh"
#include "cuda/products/compiled/wgmma.cuh"

namespace convoy::detail::cuda {

constexpr PatchShape patch = form.patch();
constexpr int warpgroups = form.warpgroups, tile_lines = form.lines, tile_pixels = form.pixels(),
              lanes = form.lanes, steps = form.steps, filter_columns = form.filter_columns,
              taps = form.filter_rows * filter_columns, tap_bytes = form.tap_bytes(),
              filter_bytes = form.filter_bytes(), warpgroup_bytes = form.warpgroup_bytes(),
              barriers = form.barriers(), patch_bytes = patch.bytes(),
              copied_bytes = patch.copied_bytes(), line_pitch = patch.line_pitch(),
              pixel_bytes = patch.pixel_bytes();
constexpr bool is_transposed = form.is_transposed;

class PatchConvPass : public PackOwner<8> {
 public:
  using Work = PatchWork;
  static constexpr int threads = warpgroups * warpgroup_threads, resident = 1, depth = form.depth;

  PatchConvPass(const Work& work, void* const*)
      : work_(work),
        warp_(own_warp()),
        group_(warp_ / 4),
        patch_(stage_memory + filter_bytes + group_ * warpgroup_bytes) {
    lanes_ = lanes;
    rows_ = warpgroups * own_rows;
    lane_ = threadIdx.x % warpgroup_threads % lanes;
    row_ = own_row() < own_rows ? group_ * own_rows + own_row() : rows_;
    part_ = blockIdx.y;
    parts_ = gridDim.y;
    channel_ = first_target() + lane_ * width;
    channels_ = work.targets;
    has_channels_ = channel_ < channels_ && row_ < rows_;
    scratch_ = stage_memory;
  }

  void begin(const auto&) {
    if (threadIdx.x <= warpgroups) arrivals_of(threadIdx.x).create();
    if (threadIdx.x < warpgroups) turn_of(threadIdx.x).create(4);
    show_copies();
    __syncthreads();
    wait_for_operands();
    if (warp_ == 0 && is_elected()) start_filters();
    start_tile(part_ * warpgroups + group_);
    arrivals_of(warpgroups).wait(0);
  }

  void for_rounds(const auto& prefetch, const auto& body) {
    const int step = parts_ * warpgroups;
#pragma unroll 1
    for (int round = 0, number = part_ * warpgroups + group_; number < work_.tiles;
         ++round, number += step) {
      const Tile tile = Tile::numbered(work_, number, tile_lines);
#pragma unroll 1
      for (int place = own_row(); place < tile_pixels; place += own_rows)
        prefetch(pixel_in(tile, place));
      Sums sums = {};
      arrivals_of(group_).wait(round);
      if (round + group_ > 0) turn_of(group_).wait(group_ == 0 ? round - 1 : round);
      start_products(sums, [&] { multiply(sums); });
      if (is_elected()) turn_of((group_ + 1) % warpgroups).arrive();
      // Another warp may still be reading the last tile's results.
      sync_warpgroup(group_);
      wait_for_products<0>(sums);
      store_results(sums);
      sync_warpgroup(group_);
      start_tile(number + step);
#pragma unroll 1
      for (int top = 0; top < tile_pixels; top += depth * own_rows) {
        Result results[depth];
        load_results<tile_pixels, result_pitch>(results, patch_ + patch_bytes, lane_,
                                                top + own_row(), own_rows);
        body([&](int i) { return pixel_in(tile, top + own_row() + i * own_rows); },
             [&](int i) { return Values<width>::from(results[i]); });
      }
    }
  }

 private:
  using Sums = float[tile_pixels / 2];
  using Result = Pack<BFloat16, width>;
  static constexpr int own_rows = warpgroup_threads / lanes;
  static constexpr int result_pitch = PatchConvForm::result_pitch;

  static int own_row() { return threadIdx.x % warpgroup_threads / lanes; }
  static int first_target() { return blockIdx.x * lanes * width; }

  static Arrivals arrivals_of(int owner) { return Arrivals(stage_memory + barriers + 8 * owner); }

  /// The warps of the group before it arrive there when they have started their products.
  static Arrivals turn_of(int group) { return arrivals_of(warpgroups + 1 + group); }

  Pixel pixel_in(Tile tile, int place) const {
    const auto [sample, row] = work_.lines_of_picture.divide(tile.line + place / tile_columns);
    const int column = tile.column + place % tile_columns;
    const int pixel = (sample * work_.height + row) * work_.width + column;
    return {pixel, has_channels_ && place < tile_pixels && row < work_.height &&
                       column < work_.width && pixel < work_.pixels};
  }

  void start_tile(int number) const {
    if (number >= work_.tiles || !is_elected()) return;
    if (warp_ % 4 == 0) arrivals_of(group_).expect(copied_bytes);
    start_patch<patch, 4>(patch_, work_.maps[0], {0, work_.top, work_.left}, work_,
                          Tile::numbered(work_, number, tile_lines), warp_ % 4,
                          arrivals_of(group_));
  }

  /// For each tap, a row for each target. Transposed, a row is a source channel, and the taps are
  /// in reverse.
  void start_filters() const {
    const Arrivals arrivals = arrivals_of(warpgroups);
    arrivals.expect(filter_bytes);
#pragma unroll 1
    for (int tap = 0; tap < taps; ++tap) {
      const unsigned char* to = stage_memory + tap * tap_bytes;
      is_transposed ? arrivals.start_copy(to, work_.maps[1], first_target(), taps - 1 - tap, 0, 0)
                    : arrivals.start_copy(to, work_.maps[1], 0, tap, first_target(), 0);
    }
  }

  void multiply(Sums& sums) const {
    constexpr int filter_row = is_transposed ? 2 * band_channels : pixel_bytes;
    constexpr int filter_step = is_transposed ? 16 * filter_row : 32;
    const uint64_t filters = matrix_layout(filter_row, 8 * filter_row) | matrix_at(stage_memory);
    const uint64_t pixels = matrix_layout(pixel_bytes, line_pitch) | matrix_at(patch_);
#pragma unroll
    for (int i = 0; i < taps * steps; ++i) {
      const int tap = i / steps, step = i % steps;
      const int under_tap = tap / filter_columns * line_pitch + tap % filter_columns * pixel_bytes;
      start_product(sums, filters + (tap * tap_bytes + step * filter_step) / 16,
                    pixels + (under_tap + step * 32) / 16);
    }
  }

  /// A warp has 16 targets.
  void store_results(const Sums& sums) const {
    const int lane = threadIdx.x % 32, pack = warp_ % 4 * 2;
    if (pack >= lanes) return;
    const uint32_t to = shared_address(patch_ + patch_bytes) +
                        (lane / 16 * 8 + lane % 8) * result_pitch +
                        (pack + lane / 8 % 2) * sizeof(Result);
#pragma unroll
    for (int pixel = 0; pixel < tile_pixels; pixel += 16)
      store_matrices<true>(to + pixel * result_pitch, sums + pixel / 2);
  }

  const Work& work_;
  int warp_, group_;
  /// This warpgroup's. Its results follow.
  unsigned char* patch_;
};

}  // namespace convoy::detail::cuda
