// Sums across threads, in an order that the shapes fix.
#pragma once

#include <array>

#include "cuda/launch.cuh"

namespace convoy::detail::cuda {

/// The sum over the lanes whose numbers differ only in the bits from `least` to below `limit`.
template <class Sum>
__device__ Sum sum_over_lanes(Sum sum, int limit, int least = 1) {
  for (int bit = limit / 2; bit >= least; bit /= 2) {
    auto words = bits_as<std::array<uint32_t, sizeof(Sum) / 4>>(sum);
#pragma unroll
    for (uint32_t& word : words) word = __shfl_xor_sync(whole_warp, word, bit);
    Sum other;
    memcpy(static_cast<void*>(&other), &words, sizeof(Sum));
    sum = sum + other;
  }
  return sum;
}

/// The sum over each run of `group` threads, a power of two. All the block's threads call it, once.
template <class Sum>
__device__ Sum sum_over_group(Sum sum, int group) {
  alignas(Sum) __shared__ unsigned char storage[block_threads / warp_threads * sizeof(Sum)];
  Sum* of_warps = reinterpret_cast<Sum*>(storage);
  sum = sum_over_lanes(sum, min(group, warp_threads));
  const int warps = group / warp_threads;
  if (warps < 2) return sum;
  const int warp = threadIdx.x / warp_threads;
  if (threadIdx.x % warp_threads == 0) of_warps[warp] = sum;
  __syncthreads();
  return sum_over_lanes(of_warps[(warp & -warps) + (threadIdx.x & (warps - 1))], warps);
}

/// Several sums that are taken together.
template <int Count>
struct alignas(Count == 3 ? 4 : 4 * Count) FloatSums {
  float values[Count];

  __device__ friend FloatSums operator+(FloatSums a, const FloatSums& b) {
#pragma unroll
    for (int k = 0; k < Count; ++k) a.values[k] += b.values[k];
    return a;
  }
};

inline constexpr int columns_in_block = 8;

/// A thread owns some rows of one column.
template <class Sum, class Finish>
__global__ void sum_columns_kernel(const Sum* table, int rows, int columns,
                                   const __grid_constant__ Finish finish) {
  wait_for_operands();
  constexpr int warps = block_threads / warp_threads;
  __shared__ Sum of_warps[warps][columns_in_block];
  const int own = threadIdx.x % columns_in_block;
  const int column = blockIdx.x * columns_in_block + own;
  Sum sum{};
  if (column < columns) {
#pragma unroll 4
    for (int row = threadIdx.x / columns_in_block; row < rows;
         row += block_threads / columns_in_block)
      sum = sum + table[int64_t{row} * columns + column];
  }
  sum = sum_over_lanes(sum, warp_threads, columns_in_block);
  if (threadIdx.x % warp_threads == own) of_warps[threadIdx.x / warp_threads][own] = sum;
  __syncthreads();
  if (threadIdx.x != own || column >= columns) return;
#pragma unroll
  for (int warp = 1; warp < warps; ++warp) sum = sum + of_warps[warp][own];
  finish(column, sum);
}

/// Adds up the rows that an earlier kernel's blocks have left, and calls `finish(column, sum)`.
template <class Sum, class Finish>
void sum_columns(const Launch& launch, const Sum* table, int rows, int columns,
                 const Finish& finish) {
  launch_kernel(sum_columns_kernel<Sum, Finish>,
                Grid{static_cast<unsigned>(ceil_div(columns, columns_in_block))}, launch, table,
                rows, columns, finish);
}

}  // namespace convoy::detail::cuda
