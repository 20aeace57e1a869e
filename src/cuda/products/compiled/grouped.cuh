// The kernels of cuda/products/compiled/grouped.hpp. NVRTC alone compiles this, after the constants
// `group_width`, `taps` and `is_transposed`.
#pragma once

#include "cuda/pointwise/program.cuh"
#include "cuda/products/compiled/grouped.hpp"

namespace convoy::detail::cuda {

constexpr int block_threads = 256, cell_bytes = GroupedWork::cell_bytes;
/// A warp reads this many times 16 source channels.
constexpr int halves = group_width > 16 ? 2 : 1;

inline int lane() { return threadIdx.x % 32; }
/// The block has two teams of four warps.
inline int team() { return threadIdx.x / 128; }
inline int block_channel() { return blockIdx.x * GroupedWork::block_channels; }
/// The first of the warp's target channels, and of its source channels, within the block.
inline int warp_target() { return threadIdx.x / 32 % 4 * 16; }
inline int warp_source() { return warp_target() / (16 * halves) * (16 * halves); }

/// Fills two stages in turn.
class TileLoader {
 public:
  TileLoader(const GroupedWork& work, const BFloat16* source, const BFloat16* dy)
      : work_(work), source_(source), dy_(dy) {}

  void start_first() const { start(blockIdx.y, dynamic_shared_memory()); }

  /// Calls `visit(targets, stage)` for each of the block's tiles, while the next one loads.
  void for_own_tiles(const auto& visit) const {
    int stage = 0;
#pragma unroll 1
    for (int tile = blockIdx.y; tile < work_.tiles; tile += gridDim.y) {
      const int other = work_.stage_bytes - stage;
      wait_for_copies<0>();
      __syncthreads();
      if (tile + gridDim.y < work_.tiles) start(tile + gridDim.y, dynamic_shared_memory() + other);
      visit(work_.targets_of(tile), dynamic_shared_memory() + stage);
      stage = other;
    }
  }

 private:
  /// Cells outside the range are zeros.
  void copy_cells(unsigned char* to, const BFloat16* from, GroupedWork::Range range, int begin,
                  int end) const {
    const int channels = work_.gather.source_channels();
    const int chunk = threadIdx.x % 8, channel = block_channel() + 8 * chunk;
#pragma unroll 2
    for (int cell = begin + threadIdx.x / 8; cell < end; cell += block_threads / 8) {
      const bool exists = cell >= 0 && cell < range.count && channel < channels;
      start_copy(to + cell * cell_bytes + 16 * chunk,
                 from + (exists ? (range.first + cell) * channels + channel : 0), exists);
    }
  }

  void start(int tile, unsigned char* stage) const {
    const Gather& gather = work_.gather;
    const GroupedWork::Range targets = work_.targets_of(tile);
    const GroupedWork::Range sources = work_.sources_under(targets);
    copy_cells(stage + cell_bytes, source_, sources, -1, sources.count);
    if (dy_) copy_cells(stage + work_.dy_offset, dy_, targets, 0, work_.tile_pixels);
    end_group_of_copies();
    auto* table = reinterpret_cast<uint16_t*>(stage + work_.table_offset);
#pragma unroll 1
    for (int i = threadIdx.x; i < work_.tile_pixels; i += block_threads) {
      const Gather::Window window =
          gather.window<false>(i < targets.count ? targets.first + i : gather.pixels, cell_bytes);
      const uint32_t start = window.offset + (1 - sources.first) * uint32_t{cell_bytes};
#pragma unroll
      for (int index = 0; index < taps; ++index) {
        const Gather::Tap tap = gather.tap(index, cell_bytes);
        table[i * taps + index] = window.has(tap) ? start + tap.offset : 0;
      }
    }
  }

  const GroupedWork& work_;
  const BFloat16 *source_, *dy_;
};

/// The addresses from which a lane has the warp's source channels loaded, for a step of 16 pixels.
class TapAddresses {
 public:
  TapAddresses(const GroupedWork& work, const unsigned char* stage, int first_pixel)
      : table_(reinterpret_cast<const uint16_t*>(stage + work.table_offset) +
               (first_pixel + lane() % 16) * taps),
        base_(shared_address(stage) + 2 * warp_source() + lane() / 16 * 16) {}

  uint32_t operator()(int tap, int half) const { return base_ + table_[tap] + 32 * half; }

 private:
  const uint16_t* table_;
  uint32_t base_;
};

/// The forward pass, or the input's gradient. The teams take turns at steps of 16 pixels, each of
/// which is a round. The filters stay in registers, in an order that leaves each lane the sums of
/// four neighbouring channels.
class GroupedPass : public PackOwner<4> {
 public:
  using Work = GroupedWork;
  static constexpr int threads = block_threads, resident = 2, depth = 2;

  GroupedPass(const Work& work, void* const* operands)
      : work_(work),
        loader_(work, static_cast<const BFloat16*>(operands[0]), nullptr),
        weights_(static_cast<const uint16_t*>(operands[1])) {
    lanes_ = rows_ = 16;
    lane_ = warp_target() / 4 + lane() % 4;
    row_ = team() * 8 + lane() / 4;
    part_ = blockIdx.y;
    parts_ = gridDim.y;
    channel_ = block_channel() + 4 * lane_;
    channels_ = work.gather.source_channels();
    has_channels_ = channel_ < channels_;
    scratch_ = dynamic_shared_memory();
  }

  void begin(const auto&) const {
    wait_for_operands();
    loader_.start_first();
  }

  void for_rounds(const auto& prefetch, const auto& body) const {
    uint32_t filters[taps * halves][4];
#pragma unroll
    for (int n = 0; n < taps * halves * 4; ++n)
      filters[n / 4][n % 4] =
          weight_pair(n / 4 / halves, n / 4 % halves * 16 + n % 2 * 8, n / 2 % 2);
    loader_.for_own_tiles([&](GroupedWork::Range targets, const unsigned char* stage) {
      if (block_channel() + warp_target() >= channels_) return;
      const auto pixel = [&](int first, int i) {
        const int place = first + 8 * i + lane() / 4;
        return Pixel{targets.first + place, place < targets.count && has_channels_};
      };
#pragma unroll 1
      for (int first = 16 * team(); first < targets.count; first += 32) {
        prefetch(pixel(first, 0));
        prefetch(pixel(first, 1));
      }
#pragma unroll 1
      for (int first = 16 * team(); first < targets.count; first += 32) {
        const TapAddresses address(work_, stage, first);
        float sums[2][4] = {};
        body([&](int i) { return pixel(first, i); },
             [&](int i) {
#pragma unroll
               for (int n = 0; n < taps * halves && i == 0; ++n) {
                 const uint4 a = load_matrices(address(n / halves, n % halves));
                 multiply_add(sums[0], a, filters[n][0], filters[n][1]);
                 multiply_add(sums[1], a, filters[n][2], filters[n][3]);
               }
               return Values<4>::of([&](int k) { return sums[k / 2][2 * i + k % 2]; });
             });
      }
    });
  }

 private:
  /// The lane's two weights among eight source channels from `first` on, for one of two matrices.
  uint32_t weight_pair(int tap, int first, int matrix) const {
    const int source = block_channel() + warp_source() + first + lane() % 4 * 2;
    const int target =
        block_channel() + warp_target() + lane() / 8 * 4 + 2 * matrix + lane() / 4 % 2;
    if (source / group_width != target / group_width || target >= channels_) return 0;
    if (!is_transposed) {
      return *reinterpret_cast<const uint32_t*>(weights_ + (target * taps + tap) * group_width +
                                                source % group_width);
    }
    const uint16_t* at = weights_ + (source * taps + tap) * group_width + target % group_width;
    return at[0] | uint32_t{at[taps * group_width]} << 16;
  }

  const Work& work_;
  TileLoader loader_;
  const uint16_t* weights_;
};

/// The teams share out the taps.
inline void sum_filter_grads(const GroupedWork& work, const BFloat16* dy, const BFloat16* x,
                             float* partials) {
  constexpr int own_taps = (taps + 1) / 2;
  const int channels = work.gather.source_channels(), first_tap = team() * own_taps;
  const TileLoader loader(work, x, dy);
  wait_for_operands();
  loader.start_first();
  float sums[own_taps][2 * halves][4] = {};
  loader.for_own_tiles([&](GroupedWork::Range targets, const unsigned char* stage) {
    if (block_channel() + warp_target() >= channels) return;
    const uint32_t in_dy = shared_address(stage + work.dy_offset) + 2 * warp_target() +
                           (lane() % 8 + lane() / 16 * 8) * cell_bytes + lane() / 8 % 2 * 16;
#pragma unroll 1
    for (int first = 0; first < targets.count; first += 16) {
      const TapAddresses address(work, stage, first);
      const uint4 a = load_matrices_transposed(in_dy + first * cell_bytes);
#pragma unroll
      for (int n = 0; n < own_taps * halves; ++n) {
        const int tap = n / halves, half = n % halves;
        const uint4 b = load_matrices_transposed(address(min(first_tap + tap, taps - 1), half));
        multiply_add(sums[tap][2 * half], a, b.x, b.y);
        multiply_add(sums[tap][2 * half + 1], a, b.z, b.w);
      }
    }
  });
  float* own = partials + int64_t{blockIdx.y} * channels * taps * group_width;
#pragma unroll
  for (int n = 0; n < own_taps * halves * 4; ++n) {
    const int tap = n / 4 / halves, matrix = n / 2 % (2 * halves), i = n % 2;
    const int target = block_channel() + warp_target() + 8 * i + lane() / 4;
    const int source = block_channel() + warp_source() + 8 * matrix + lane() % 4 * 2;
    if (first_tap + tap >= taps || target >= channels ||
        source / group_width != target / group_width)
      continue;
    Pack<float, 2>::of([&](int k) {
      return sums[tap][matrix][2 * i + k];
    }).store(own + (target * taps + first_tap + tap) * group_width + source % group_width);
  }
}

}  // namespace convoy::detail::cuda
