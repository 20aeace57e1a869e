// Convolution, and its input's gradient, on tensor cores. A block keeps up to 64 filters in shared
// memory (blockIdx.y), and goes through some of the tiles (blockIdx.x). A warp owns `Rows` times 16
// pixels of the tile, for all those filters.
#pragma once

#include "cuda/products/conv_filters.cuh"
#include "cuda/products/epilogue.cuh"
#include "cuda/products/patch.cuh"
#include "cuda/sums.cuh"
#include "ops/batch_norm_formulas.hpp"

namespace convoy::detail::cuda {

struct ConvWork {
  Tiling tiling;
  Filters filters;
  int stages;
  int target_channels;
  int parts;

  /// Shared memory holds the filters, the patches, the bias and the chunks' offsets.
  [[nodiscard]] size_t shared_bytes(int columns) const {
    const size_t working = filters.entries(columns) * sizeof(uint4) +
                           stages * tiling.patch.bytes() + 8 * columns * sizeof(float) +
                           2 * filters.steps * sizeof(int);
    return std::max(working, block_threads / warp_threads * 8 * columns * sizeof(FloatSums<2>));
  }
};

struct ConvTensors {
  const BFloat16* source;
  const BFloat16* w;
  /// Null unless an earlier kernel has arranged the filters.
  const uint4* arranged;
  ElementEpilogue epilogue;
  BFloat16* target;
  Moments* moments;
};

/// What an epilogue needs registers for.
enum class Extra : uint8_t { none, like_result, moments };

template <int Rows, int Columns, Extra Needs>
class ConvBlock {
 public:
  __device__ ConvBlock(const ConvWork& work, const ConvTensors& tensors)
      : work_(work),
        tensors_(tensors),
        filters_(reinterpret_cast<uint4*>(dynamic_shared_memory())),
        patches_(reinterpret_cast<unsigned char*>(filters_ + work.filters.entries(Columns))),
        bias_(reinterpret_cast<float*>(patches_ + work.stages * work.tiling.patch.bytes())),
        offsets_(reinterpret_cast<int*>(bias_ + 8 * Columns)) {
    const auto [group, block] = work.filters.blocks_in_group.divide(blockIdx.y);
    first_source_ = group * work.filters.channels.value;
    first_target_ = group * work.filters.count + block * 8 * Columns;
    targets_ = min(work.filters.count - block * 8 * Columns, 8 * Columns);
  }

  __device__ void run() {
    load_constants();
    const Tiling& tiling = work_.tiling;
    const auto patch = [&](int stage) { return patches_ + stage * tiling.patch.bytes(); };
    for_own_tiles(
        tiling.count, work_.stages,
        [&](int tile, int stage) {
          load_patch(tiling.patch, tensors_.source, origin_under(tiling, tile, first_source_),
                     patch(stage));
        },
        [&](int tile, int stage) {
          const PixelGrid::Place corner = tiling.corner(tile);
          pixels_ += min(tiling.height, tiling.target_height - corner.i) *
                     min(int(tiling.width.value), tiling.target_width - corner.j);
          if (first_pixel() >= tiling.pixels()) return;
          Sums sums;
          multiply(shared_address(patch(stage)), sums);
          store(corner, sums);
        });
    if constexpr (Needs == Extra::moments) store_moments();
  }

 private:
  using Deal = ChannelDeal<Columns>;
  using Sums = float[Rows][Columns][4];
  using Values = Pack<BFloat16, Deal::run>;

  __device__ static int lane() { return threadIdx.x % warp_threads; }
  __device__ static int first_pixel() { return threadIdx.x / warp_threads * 16 * Rows; }
  /// Within the block.
  __device__ static int first_of_run(int run) { return (4 * run + lane() % 4) * Deal::run; }

  __device__ void load_constants() const {
    const int entries = work_.filters.entries(Columns);
#pragma unroll 2
    for (int i = threadIdx.x; i < entries; i += blockDim.x) {
      if (tensors_.arranged) {
        start_copy(filters_ + i, tensors_.arranged + blockIdx.y * entries + i);
      } else {
        filters_[i] =
            work_.filters.template entry<Columns>(tensors_.w, work_.tiling, blockIdx.y, i);
      }
    }
    for (int i = threadIdx.x; i < 2 * work_.filters.steps; i += blockDim.x)
      offsets_[i] = work_.tiling.chunk_offset(i);
    if (const int c = threadIdx.x; c < 8 * Columns)
      bias_[c] =
          tensors_.epilogue.bias && c < targets_ ? tensors_.epilogue.bias[first_target_ + c] : 0;
  }

  __device__ void multiply(uint32_t patch, Sums& sums) const {
    uint32_t pixels[Rows];
#pragma unroll
    for (int i = 0; i < Rows; ++i) {
      pixels[i] = patch + work_.tiling.pixel_offset(first_pixel() + 16 * i + lane() % 16);
#pragma unroll
      for (int j = 0; j < Columns; ++j) {
        const float2 bias = *reinterpret_cast<float2*>(bias_ + Deal::channel(j, lane() % 4 * 2));
        sums[i][j][0] = sums[i][j][2] = bias.x;
        sums[i][j][1] = sums[i][j][3] = bias.y;
      }
    }
    int offset = offsets_[lane() / 16];
#pragma unroll 2
    for (int step = 0; step < work_.filters.steps; ++step) {
      uint4 a[Rows];
      // Zero times an infinity would be NaN, so a chunk that does not exist is cleared here too.
      const uint32_t second_exists = 2 * step + 1 < work_.tiling.chunks_under_filter ? ~0U : 0;
#pragma unroll
      for (int i = 0; i < Rows; ++i) {
        a[i] = load_matrices(pixels[i] + offset);
        a[i].z &= second_exists;
        a[i].w &= second_exists;
      }
      offset = offsets_[2 * min(step + 1, work_.filters.steps - 1) + lane() / 16];
#pragma unroll
      for (int pair = 0; pair < Columns / 2; ++pair) {
        const uint4 b = filters_[(step * (Columns / 2) + pair) * warp_threads + lane()];
#pragma unroll
        for (int i = 0; i < Rows; ++i) {
          multiply_add(sums[i][2 * pair], a[i], b.x, b.y);
          multiply_add(sums[i][2 * pair + 1], a[i], b.z, b.w);
        }
      }
    }
  }

  /// A lane has two pixels of each 16, and its runs of channels in them.
  __device__ void store(const PixelGrid::Place& corner, const Sums& sums) {
    const Tiling& tiling = work_.tiling;
    int places[2 * Rows];
#pragma unroll
    for (int p = 0; p < 2 * Rows; ++p) {
      const auto [row, column] = tiling.width.divide(first_pixel() + 8 * p + lane() / 4);
      const int i = corner.i + row;
      const int j = corner.j + column;
      const bool exists =
          row < tiling.height && i < tiling.target_height && j < tiling.target_width;
      places[p] = exists ? ((corner.n * tiling.target_height + i) * tiling.target_width + j) *
                                   work_.target_channels +
                               first_target_
                         : -1;
    }
    const bool is_aligned = work_.filters.count % Deal::run == 0;
    const auto span = [&](int p, int run) {
      return ChannelSpan<Deal::run>{places[p] + first_of_run(run),
                                    places[p] < 0 ? 0 : targets_ - first_of_run(run), is_aligned};
    };
    [[maybe_unused]] Values others[2 * Rows][Deal::runs];
    if constexpr (Needs == Extra::like_result) {
#pragma unroll
      for (int i = 0; i < 2 * Rows * Deal::runs; ++i)
        others[i / Deal::runs][i % Deal::runs] =
            span(i / Deal::runs, i % Deal::runs).load(tensors_.epilogue.like_result);
    }
#pragma unroll
    for (int i = 0; i < 2 * Rows * Deal::runs; ++i) {
      const int p = i / Deal::runs;
      const int run = i % Deal::runs;
      const Values values = Values::of([&](int k) {
        const float sum = sums[p / 2][run * Deal::matrices_in_run + k / 2][p % 2 * 2 + k % 2];
        if constexpr (Needs == Extra::like_result) return tensors_.epilogue(sum, others[p][run][k]);
        return Needs == Extra::none ? tensors_.epilogue(sum) : sum;
      });
      span(p, run).store(tensors_.target, values);
      if (Needs == Extra::moments && places[p] >= 0) add_to_moments(run, values);
    }
  }

  __device__ void add_to_moments(int run, const Values& values) {
#pragma unroll
    for (int k = 0; k < Deal::run; ++k) {
      moments_[run][k].values[0] += values[k];
      moments_[run][k].values[1] += values[k] * values[k];
    }
  }

  /// The sums have no pivot: a mean that would cost them their precision costs bfloat16 its own.
  __device__ void store_moments() const {
    auto* of_warps = reinterpret_cast<FloatSums<2>*>(dynamic_shared_memory());
#pragma unroll
    for (int i = 0; i < Deal::runs * Deal::run; ++i) {
      const FloatSums<2> sum =
          sum_over_lanes(moments_[i / Deal::run][i % Deal::run], warp_threads, 4);
      if (lane() < 4)
        of_warps[threadIdx.x / warp_threads * 8 * Columns + first_of_run(i / Deal::run) +
                 i % Deal::run] = sum;
    }
    __syncthreads();
    const int c = threadIdx.x;
    if (c >= targets_) return;
    FloatSums<2> sum{};
    for (int warp = 0; warp < blockDim.x / warp_threads; ++warp)
      sum = sum + of_warps[warp * 8 * Columns + c];
    for (int part = blockIdx.x; part < work_.parts; part += gridDim.x) {
      tensors_.moments[part * work_.target_channels + first_target_ + c] =
          Moments::around(0, part == blockIdx.x ? pixels_ : 0, sum.values[0], sum.values[1]);
    }
  }

  const ConvWork& work_;
  const ConvTensors& tensors_;
  uint4* filters_;
  unsigned char* patches_;
  float* bias_;
  int* offsets_;
  int first_source_, first_target_, targets_;
  int pixels_ = 0;
  FloatSums<2> moments_[Deal::runs][Deal::run] = {};
};

template <int Rows, int Columns, Extra Needs>
__global__ void __launch_bounds__(block_threads, Rows* Columns <= 16 ? 2 : 1)
    conv_kernel(const __grid_constant__ ConvWork work,
                const __grid_constant__ ConvTensors tensors) {
  wait_for_operands();
  ConvBlock<Rows, Columns, Needs>(work, tensors).run();
}

}  // namespace convoy::detail::cuda
