#include "cuda/jit/partial_sums.hpp"

#include <bit>

#include "cuda/launch.cuh"

namespace convoy::detail::cuda {
namespace {

constexpr size_t tables_in_launch = 4;

struct TablesToAdd {
  PartialSums sums[tables_in_launch];
  /// The columns that a block takes. Its other threads share out the rows.
  int lanes[tables_in_launch];
};

__global__ void add_up_kernel(const __grid_constant__ TablesToAdd tables) {
  wait_for_operands();
  const PartialSums& own = tables.sums[blockIdx.y];
  const int lanes = tables.lanes[blockIdx.y];
  const int64_t total = int64_t{blockIdx.x} * lanes + threadIdx.x % lanes;
  const bool exists = total < int64_t{own.groups} * own.columns;
  const float* column =
      own.table + total / own.columns * own.rows * own.columns + total % own.columns;
  float sum = 0;
#pragma unroll 8
  for (int64_t row = threadIdx.x / lanes; exists && row < own.rows; row += block_threads / lanes)
    sum += column[row * own.columns];
  __shared__ float shared[block_threads];
  for (int half = block_threads / 2; half >= lanes; half /= 2) {
    if (threadIdx.x >= half && threadIdx.x < 2 * half) shared[threadIdx.x] = sum;
    __syncthreads();
    if (threadIdx.x < half) sum += shared[threadIdx.x + half];
  }
  if (!exists || threadIdx.x >= lanes) return;
  if (own.dtype == DType::bf16) {
    static_cast<BFloat16*>(own.totals)[total] = BFloat16(sum);
  } else {
    static_cast<float*>(own.totals)[total] = sum;
  }
}

}  // namespace

void add_up(std::span<const PartialSums> tables, const Launch& launch) {
  while (!tables.empty()) {
    const size_t count = std::min(tables.size(), tables_in_launch);
    TablesToAdd some{};
    int64_t blocks = 1;
    for (size_t i = 0; i < count; ++i) {
      const PartialSums& sums = some.sums[i] = tables[i];
      const auto sharers =
          std::bit_ceil<uint64_t>(std::min<int64_t>(ceil_div(sums.rows, 8), block_threads));
      some.lanes[i] = std::max<int>(block_threads / sharers, sums.columns < 8 ? 1 : 8);
      blocks = std::max(blocks, ceil_div(int64_t{sums.groups} * sums.columns, some.lanes[i]));
    }
    launch_kernel(add_up_kernel, Grid{dim3(blocks, count)}, launch, some);
    tables = tables.subspan(count);
  }
}

}  // namespace convoy::detail::cuda
