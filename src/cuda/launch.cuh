#pragma once

#include "cuda/kernels.hpp"
#include "cuda/ptx.cuh"
#include "cuda/runtime.hpp"

namespace convoy::detail::cuda {

inline constexpr int warp_threads = 32;
inline constexpr unsigned whole_warp = 0xffffffff;

/// A thread for each of `count` things.
inline Grid grid_over(int64_t count) {
  return {static_cast<unsigned>(std::max<int64_t>(ceil_div(count, block_threads), 1))};
}

__device__ inline int64_t thread_in_grid() {
  return int64_t{blockIdx.x} * block_threads + threadIdx.x;
}

/// The kernel must begin with `wait_for_operands`.
template <class... Parameters>
void launch_kernel(void (*kernel)(Parameters...), const Grid& grid, const Launch& launch,
                   const std::type_identity_t<Parameters>&... arguments) {
  const void* addresses[] = {&arguments...};
  launch_overlapping(reinterpret_cast<const void*>(kernel), grid.blocks, grid.threads,
                     grid.shared_bytes, stream_of(launch), addresses);
}

}  // namespace convoy::detail::cuda
