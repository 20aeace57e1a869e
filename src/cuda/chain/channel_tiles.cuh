// How fused kernels share out a channels-last tensor. A thread owns a pack of neighbouring
// channels (threadIdx.x) in some items, which are pixels or small groups of them (threadIdx.y).
// A block owns up to 16 packs of channels (blockIdx.y) in some of the items (blockIdx.x).
#pragma once

#include "cuda/divisor.hpp"
#include "cuda/pack.cuh"
#include "cuda/sums.cuh"

namespace convoy::detail::cuda {

inline constexpr int most_packs = 16;
/// An item of neighbouring pixels has this many, whose loads are all in flight together.
inline constexpr int pixels_in_run = 4;
/// Two blocks for each multiprocessor of a large GPU. It is fixed, so that sums are taken in the
/// same order on every GPU.
inline constexpr int blocks_in_wave = 264;

/// For kernels that sum nothing. Short blocks end together, and that outweighs starting them.
inline constexpr int many_waves = 24;

inline Grid channel_tiles(int64_t items, int64_t channels, int width, int waves = 1) {
  const int64_t packs = channels / width;
  const int64_t tiles = ceil_div(packs, most_packs);
  const int64_t lanes = ceil_div(packs, tiles);
  const int64_t rows = block_threads / lanes;
  const int64_t most = std::max<int64_t>(waves * blocks_in_wave / tiles, 1);
  return {dim3(std::min(ceil_div(items, rows), most), tiles), dim3(lanes, rows)};
}

template <int Width>
__device__ int block_channel() {
  return blockIdx.y * blockDim.x * Width;
}

/// The first of this thread's channels. In the last block it may lie beyond the tensor's.
template <int Width>
__device__ int own_channel() {
  return block_channel<Width>() + threadIdx.x * Width;
}

/// Passes that only sum go backwards, and the others forwards. Each so begins with what the pass
/// before it has left in the cache.
enum class Direction : uint8_t { forwards, backwards };

template <class Visit>
__device__ void for_own_items(int items, Direction direction, const Visit& visit) {
#pragma unroll 1
  for (int i = blockIdx.x * blockDim.y + threadIdx.y; i < items; i += gridDim.x * blockDim.y)
    visit(direction == Direction::forwards ? i : items - 1 - i);
}

/// Where a thread's packs lie in an item's pixels.
struct PixelPlaces {
  int64_t at[pixels_in_run];
  bool exists[pixels_in_run];

  __device__ static PixelPlaces of_run(int item, int pixels, int pitch, int c) {
    PixelPlaces places;
#pragma unroll
    for (int i = 0; i < pixels_in_run; ++i) {
      places.exists[i] = item * pixels_in_run + i < pixels;
      places.at[i] = int64_t{item * pixels_in_run + i} * pitch + c;
    }
    return places;
  }

  /// Zeros from a tensor that is null.
  template <int Width, class T>
  [[nodiscard]] __device__ std::array<Pack<T, Width>, pixels_in_run> load(const T* from) const {
    std::array<Pack<T, Width>, pixels_in_run> packs;
#pragma unroll
    for (int i = 0; i < pixels_in_run; ++i)
      packs[i] = Pack<T, Width>::load_or_zeros(from + at[i], from && exists[i]);
    return packs;
  }
};

__host__ __device__ constexpr int runs_of(int64_t pixels) {
  return static_cast<int>(ceil_div(pixels, pixels_in_run));
}

/// Has the block work out `of_channel` once for each of its channels, and hands each thread its
/// own.
template <class Value, int Width, class OfChannel>
__device__ void share_channel_values(Value (&own)[Width], int channels,
                                     const OfChannel& of_channel) {
  alignas(16) __shared__ unsigned char storage[most_packs * Width * sizeof(Value)];
  Value* shared = reinterpret_cast<Value*>(storage);
  const int thread = threadIdx.y * blockDim.x + threadIdx.x;
  if (thread < blockDim.x * Width)
    shared[thread] = of_channel(min(block_channel<Width>() + thread, channels - 1));
  __syncthreads();
#pragma unroll
  for (int k = 0; k < Width; ++k) own[k] = shared[threadIdx.x * Width + k];
}

/// Adds up each channel's sums over the block, and has one thread call `finish(channel, sums)`.
template <class Sum, int Width, class Finish>
__device__ void sum_over_pixels(const Sum (&own)[Width], int channels, const Finish& finish) {
  __shared__ Sum table[block_threads * Width];
  const int columns = blockDim.x * Width;
  const int thread = threadIdx.y * blockDim.x + threadIdx.x;
#pragma unroll
  for (int k = 0; k < Width; ++k) table[thread * Width + k] = own[k];
  // First into as many rows as there are threads for, and then into one.
  const auto fold = [&](int rows, int into) {
    __syncthreads();
    if (thread >= into * columns) return;
    Sum sum = table[thread];
#pragma unroll 4
    for (int i = thread + into * columns; i < rows * columns; i += into * columns)
      sum = sum + table[i];
    table[thread] = sum;
  };
  const int rows = blockDim.y / Width;
  fold(blockDim.y, rows);
  fold(rows, 1);
  const int channel = block_channel<Width>() + thread;
  if (thread < columns && channel < channels) finish(channel, table[thread]);
}

/// Takes per-channel sums over a whole grid. Each block leaves a row in the workspace, and a second
/// launch adds those up, unless there is just one.
template <class Sum, class Finish>
struct GridSums {
  Sum* rows;
  int channels;
  Finish finish;

  /// For so few items, a second launch would cost more than more blocks could save.
  static Grid grid_for(int64_t items, int64_t channels, int width) {
    Grid grid = channel_tiles(items, channels, width);
    if (grid.blocks.x <= 2) grid.blocks.x = 1;
    return grid;
  }
  static int64_t workspace_bytes(const Grid& grid, int64_t channels) {
    return grid.blocks.x * channels * sizeof(Sum);
  }

  template <int Width>
  __device__ void add_block(const Sum (&own)[Width]) const {
    sum_over_pixels(own, channels, [&](int channel, const Sum& sum) {
      if (gridDim.x == 1) return finish(channel, sum);
      rows[int64_t{blockIdx.x} * channels + channel] = sum;
    });
  }

  void complete(const Launch& launch, const Grid& grid) const {
    if (grid.blocks.x > 1) sum_columns(launch, rows, grid.blocks.x, channels, finish);
  }
};

}  // namespace convoy::detail::cuda
