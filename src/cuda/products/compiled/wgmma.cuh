// What goes with Hopper's wgmma, by which four warps multiply matrices in shared memory. The
// instruction itself is the `start_product` of `wgmma_source`. NVRTC alone compiles this.
#pragma once

#include "cuda/ptx.cuh"

namespace convoy::detail::cuda {

constexpr int warpgroup_threads = 128;

/// Swizzles need this alignment.
extern __shared__ __align__(1024) unsigned char stage_memory[];

/// Through a shuffle, the compiler knows that it is the same for all the lanes.
inline int own_warp() { return __shfl_sync(~0U, threadIdx.x / 32, 0); }

/// The part of a matrix's descriptor that tells how it lies. Its rows have 32, 64 or 128 bytes, and
/// are swizzled by their addresses. Eight of them lie together, and `eights` bytes before the next
/// eight. Only a transposed matrix needs `across`: the bytes from one row's columns to the next's.
constexpr uint64_t matrix_layout(int row_bytes, int eights, int across = 16) {
  const uint64_t swizzle = row_bytes == 128 ? 1 : row_bytes == 64 ? 2 : 3;
  return swizzle << 62 | static_cast<uint64_t>(eights / 16) << 32 | across / 16 << 16;
}

/// The part that tells its address. An offset may be added, divided by 16.
inline uint64_t matrix_at(const unsigned char* first) {
  return (shared_address(first) & 0x3ffff) / 16;
}

/// Lets the tensor cores see what this thread has copied. A barrier must follow.
inline void show_copies() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

/// Keeps the compiler from moving the use of these registers across this place.
template <int Count>
void pin(float (&sums)[Count]) {
#pragma unroll
  for (float& sum : sums) asm volatile("" : "+f"(sum)::"memory");
}

/// A thread's packs of a tile's staged results, from its row `first` on. Beyond the tile, it takes
/// the last row again.
template <int Rows, int Pitch, class Result, int Depth>
void load_results(Result (&results)[Depth], const unsigned char* tile, int pack, int first,
                  int step) {
  const unsigned char* own = tile + pack * sizeof(Result);
#pragma unroll
  for (int i = 0; i < Depth; ++i)
    results[i] = *reinterpret_cast<const Result*>(own + min(first + i * step, Rows - 1) * Pitch);
  // Otherwise each load would sink into the branch of its pixel, and be waited for there.
  __syncwarp();
}

/// Makes one group of the products that `start` starts.
template <int Count>
void start_products(float (&sums)[Count], const auto& start) {
  pin(sums);
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
  start();
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

/// Waits for this warp's groups, but for the `Newest`.
template <int Newest, int Count>
void wait_for_products(float (&sums)[Count]) {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Newest) : "memory");
  pin(sums);
}

/// Rounds eight sums, which are a warp's 16 rows by 16 columns, and stores them as four 8x8
/// matrices: the upper and lower left ones, and then the right ones. Lane l gives the address of
/// row l % 8 of matrix l / 8 or, if they are transposed, of that column.
template <bool Transposed>
void store_matrices(uint32_t to, const float* sums) {
  const auto pair = [&](int i) { return round_pair(sums[2 * i], sums[2 * i + 1]); };
  if constexpr (Transposed) {
    asm volatile("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(to),
                 "r"(pair(0)), "r"(pair(1)), "r"(pair(2)), "r"(pair(3))
                 : "memory");
  } else {
    asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(to),
                 "r"(pair(0)), "r"(pair(1)), "r"(pair(2)), "r"(pair(3))
                 : "memory");
  }
}

/// `__syncthreads` for one warpgroup.
inline void sync_warpgroup(int group) {
  asm volatile("bar.sync %0, %1;" ::"r"(1 + group), "n"(warpgroup_threads) : "memory");
}

}  // namespace convoy::detail::cuda
