// The filters of one block, in the order in which the lanes of a warp read them.
#pragma once

#include "cuda/launch.cuh"
#include "cuda/products/conv_tiling.hpp"

namespace convoy::detail::cuda {

/// A block has `Columns` matrices of eight filters. The filters are dealt to those so that each
/// lane ends up with runs of neighbouring channels, which it can store as they are.
template <int Columns>
struct ChannelDeal {
  static constexpr int matrices_in_run = Columns % 4 == 0 ? 4 : 2;
  static constexpr int run = 2 * matrices_in_run;
  static constexpr int runs = Columns / matrices_in_run;

  /// Within the block.
  __device__ static int channel(int matrix, int column) {
    return (matrix / matrices_in_run * 4 + column / 2) * run + matrix % matrices_in_run * 2 +
           column % 2;
  }
};

struct Filters {
  /// In each group.
  int count;
  Divisor blocks_in_group;
  /// Of 16 values under the filter.
  int steps;
  /// Element [tap, channel] of a filter lies at `first` and these strides into the weights.
  Divisor channels;
  int first, group_stride, filter_stride, tap_stride, channel_stride;

  /// The input's gradient swaps filters and channels, and flips the taps.
  Filters(const Sliding& sliding, bool flips, int columns)
      : count(sliding.targets_in_group()),
        blocks_in_group(ceil_div(count, 8 * columns)),
        steps(ceil_div(sliding.chunks_under_filter(), 2)),
        channels(sliding.sources_in_group()) {
    const int taps = sliding.filter[0] * sliding.filter[1];
    group_stride = count * taps * channels.value;
    first = flips ? (taps - 1) * count : 0;
    filter_stride = flips ? 1 : taps * channels.value;
    tap_stride = flips ? -count : channels.value;
    channel_stride = flips ? taps * count : 1;
  }

  /// An entry is one lane's part of two matrices in one step.
  [[nodiscard]] __host__ __device__ int entries(int columns) const {
    return steps * columns / 2 * warp_threads;
  }

  template <int Columns>
  [[nodiscard]] __device__ uint4 entry(const BFloat16* w, const Tiling& tiling, int block,
                                       int index) const {
    const Divisor::Result own = blocks_in_group.divide(block);
    const int lane = index % warp_threads;
    const int pair = index / warp_threads % (Columns / 2);
    const int step = index / warp_threads / (Columns / 2);
    const auto value = [&](int matrix, int chunk, int k) -> uint32_t {
      const int filter =
          own.remainder * 8 * Columns + ChannelDeal<Columns>::channel(2 * pair + matrix, lane / 4);
      const int element = tiling.filter_element(2 * step + chunk, lane % 4 * 2 + k);
      if (filter >= count || element < 0) return 0;
      const auto [tap, channel] = channels.divide(element);
      return w[first + own.quotient * group_stride + filter * filter_stride + tap * tap_stride +
               channel * channel_stride]
          .bits;
    };
    const auto word = [&](int matrix, int chunk) {
      return value(matrix, chunk, 0) | value(matrix, chunk, 1) << 16;
    };
    return {word(0, 0), word(0, 1), word(1, 0), word(1, 1)};
  }
};

/// Arranges the filters of all blocks, where there are too many for each to do that itself.
template <int Columns>
__global__ void arrange_filters_kernel(const BFloat16* w, const __grid_constant__ Filters filters,
                                       const __grid_constant__ Tiling tiling, uint4* arranged) {
  wait_for_operands();
  const int entries = filters.entries(Columns);
  const int index = thread_in_grid();
  if (index < entries)
    arranged[blockIdx.y * entries + index] = filters.entry<Columns>(w, tiling, blockIdx.y, index);
}

}  // namespace convoy::detail::cuda
