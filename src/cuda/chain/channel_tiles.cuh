// How fused kernels share out a channels-last tensor. A thread owns a pack of neighbouring
// channels (threadIdx.x) in some of the pixels (threadIdx.y). A block owns up to 32 packs of
// channels (blockIdx.y) in some of the pixels (blockIdx.x).
#pragma once

#include "cuda/loops.cuh"

namespace convoy::detail::cuda {

/// Neighbouring elements that move in one load or store.
template <class T, int Width>
struct alignas(sizeof(T) * Width) Pack {
  T values[Width];

  __device__ static Pack load(const T* from) { return *reinterpret_cast<const Pack*>(from); }
  __device__ void store(T* to) const { *reinterpret_cast<Pack*>(to) = *this; }
};

template <class T, int Width>
__device__ void store_rounded(T* to, const float (&values)[Width]) {
  if constexpr (std::is_same_v<T, BFloat16> && Width % 2 == 0) {
    Pack<uint32_t, Width / 2> pairs;
#pragma unroll
    for (int k = 0; k < Width / 2; ++k) {
      asm("cvt.rn.bf16x2.f32 %0, %1, %2;"
          : "=r"(pairs.values[k])
          : "f"(values[2 * k + 1]), "f"(values[2 * k]));
    }
    pairs.store(reinterpret_cast<uint32_t*>(to));
  } else {
    Pack<T, Width> pack;
#pragma unroll
    for (int k = 0; k < Width; ++k) pack.values[k] = T(values[k]);
    pack.store(to);
  }
}

/// Division by a fixed number as a multiplication (Granlund and Montgomery), for up to 31 bits.
struct Divisor {
  uint32_t value;
  uint32_t shift;
  uint32_t multiplier;

  explicit Divisor(int64_t divisor)
      : value(divisor),
        shift(std::bit_width(value - 1)),
        multiplier((((uint64_t{1} << shift) - value) << 32) / value + 1) {}

  __device__ friend uint32_t operator/(uint32_t n, const Divisor& d) {
    return (__umulhi(n, d.multiplier) + n) >> d.shift;
  }
};

inline constexpr int most_packs = 32;
/// About four blocks for each multiprocessor of a large GPU. It is fixed, so that sums are taken
/// in the same order on every GPU.
inline constexpr int most_pixel_blocks = 528;

struct ChannelTiles {
  dim3 grid, block;

  /// `least_pixels` is what a thread should own before another block is worth starting.
  ChannelTiles(int64_t pixels, int64_t channels, int width, int least_pixels) {
    const int64_t packs = channels / width;
    const int64_t tiles = ceil_div(packs, most_packs);
    const int64_t lanes = ceil_div(packs, tiles);
    block = dim3(lanes, block_threads / lanes);
    grid =
        dim3(std::min(ceil_div(pixels, block.y * least_pixels), ceil_div(most_pixel_blocks, tiles)),
             tiles);
  }
};

/// The block's first channel, and this thread's first within the block.
template <int Width>
__device__ int block_channel() {
  return blockIdx.y * blockDim.x * Width;
}
template <int Width>
__device__ int lane_channel() {
  return threadIdx.x * Width;
}

/// Has the block work out `of_channel` once for each of its channels, and hands each thread its
/// own.
template <class Value, int Width, class OfChannel>
__device__ void share_channel_values(Value (&own)[Width], int channels,
                                     const OfChannel& of_channel) {
  __shared__ alignas(16) unsigned char storage[most_packs * Width * sizeof(Value)];
  Value* shared = reinterpret_cast<Value*>(storage);
  for (int i = threadIdx.y * blockDim.x + threadIdx.x; i < blockDim.x * Width;
       i += blockDim.x * blockDim.y) {
    shared[i] = of_channel(min(block_channel<Width>() + i, channels - 1));
  }
  __syncthreads();
#pragma unroll
  for (int k = 0; k < Width; ++k) own[k] = shared[lane_channel<Width>() + k];
}

/// Adds up two sums for each channel over the block's threads, and has one thread for each channel
/// call `finish(channel, first, second)`.
template <int Width, class Finish>
__device__ void sum_over_pixels(const float (&first)[Width], const float (&second)[Width],
                                int channels, const Finish& finish) {
  __shared__ float2 shared[block_threads * Width];
  const int row_length = blockDim.x * Width;
  const int thread = threadIdx.y * blockDim.x + threadIdx.x;
#pragma unroll
  for (int k = 0; k < Width; ++k) shared[thread * Width + k] = {first[k], second[k]};
  __syncthreads();
  for (int i = thread; i < row_length; i += blockDim.x * blockDim.y) {
    float2 sum{0, 0};
    for (int row = 0; row < blockDim.y; ++row) {
      sum.x += shared[row * row_length + i].x;
      sum.y += shared[row * row_length + i].y;
    }
    if (block_channel<Width>() + i < channels) finish(block_channel<Width>() + i, sum.x, sum.y);
  }
}

/// Calls `visit(type, width)` with the widest pack, of 16 bytes or one element, that divides the
/// channels. Float64 has no fused kernels.
template <class Visit>
void visit_pack(DType dtype, int64_t channels, const Visit& visit) {
  const auto with_type = [&]<class T>(std::type_identity<T> type) {
    constexpr int wide = 16 / sizeof(T);
    if (channels % wide == 0) return visit(type, std::integral_constant<int, wide>{});
    visit(type, std::integral_constant<int, 1>{});
  };
  if (dtype == DType::bf16) with_type(std::type_identity<BFloat16>{});
  if (dtype == DType::f32) with_type(std::type_identity<float>{});
}

}  // namespace convoy::detail::cuda
