// The instructions that CUDA C++ has no plain name for. All work from sm_80 on.
#pragma once

#include "graph/portable.hpp"

namespace convoy::detail::cuda {

/// Every kernel begins with this. From sm_90 on, `launch_kernel` lets a kernel start while the one
/// before it is still running.
__device__ inline void wait_for_operands() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

__device__ inline unsigned char* dynamic_shared_memory() {
  extern __shared__ uint4 memory[];
  return reinterpret_cast<unsigned char*>(memory);
}

__device__ inline uint32_t shared_address(const void* pointer) {
  return static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
}

/// Has the second cache fetch what lies at an address.
__device__ inline void prefetch(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

/// Starts a copy of 16 bytes into shared memory; of zeros, if the source does not exist.
__device__ inline void start_copy(void* to, const void* from, bool exists = true) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(to)), "l"(from),
               "r"(exists ? 16 : 0)
               : "memory");
}

/// The same for 4, 8 or 16 bytes, through the first cache.
template <int Bytes>
__device__ void start_cached_copy(void* to, const void* from, bool exists) {
  asm volatile("cp.async.ca.shared.global [%0], [%1], %3, %2;" ::"r"(shared_address(to)), "l"(from),
               "r"(exists ? Bytes : 0), "n"(Bytes)
               : "memory");
}

__device__ inline void end_group_of_copies() {
  asm volatile("cp.async.commit_group;" ::: "memory");
}

/// Waits for this thread's groups, but for the `Newest`.
template <int Newest>
__device__ void wait_for_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(Newest) : "memory");
}

/// Four 8x8 matrices of bfloat16. Lane l gives the address of row l % 8 of matrix l / 8, and gets
/// from each the pair of elements l % 4 of row l / 4.
__device__ inline uint4 load_matrices(uint32_t row) {
  uint4 m;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(m.x), "=r"(m.y), "=r"(m.z), "=r"(m.w)
               : "r"(row));
  return m;
}

__device__ inline uint4 load_matrices_transposed(uint32_t row) {
  uint4 m;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(m.x), "=r"(m.y), "=r"(m.z), "=r"(m.w)
               : "r"(row));
  return m;
}

/// A warp adds a [16, 16] times b [16, 8] to its sums. With g = lane / 4 and t = lane % 4, a lane
/// has:
///   of a     the pairs at (g, 2t), (g + 8, 2t), (g, 2t + 8) and (g + 8, 2t + 8)
///   of b     the pairs at (2t, g) and (2t + 8, g)
///   of sums  (g, 2t), (g, 2t + 1), (g + 8, 2t) and (g + 8, 2t + 1)
__device__ inline void multiply_add(float (&sums)[4], uint4 a, uint32_t b0, uint32_t b1) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
      "{%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b0), "r"(b1));
}

__device__ inline uint32_t round_pair(float low, float high) {
  uint32_t pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
}

/// `beats` for two pairs of bfloat16, as a mask of each half.
__device__ inline uint32_t pair_beats(uint32_t candidates, uint32_t best) {
#if __CUDA_ARCH__ >= 900
  uint32_t greater, is_nan;
  asm("set.gt.u32.bf16x2 %0, %1, %2;" : "=r"(greater) : "r"(candidates), "r"(best));
  asm("set.nan.u32.bf16x2 %0, %1, %1;" : "=r"(is_nan) : "r"(candidates));
  return greater | is_nan;
#else
  const auto half = [](uint32_t a, uint32_t b, uint32_t mask) {
    return bits_as<float>(a) > bits_as<float>(b) || isnan(bits_as<float>(a)) ? mask : 0;
  };
  return half(candidates << 16, best << 16, 0xffff) |
         half(candidates & 0xffff0000, best & 0xffff0000, 0xffff0000);
#endif
}

}  // namespace convoy::detail::cuda
