// The gradient of a convolution's weights, on tensor cores. A warp owns the sums of `Rows` times 16
// filters for `Columns` chunks under the filter, over some of each tile's pixels. A block has warps
// side by side along both (blockIdx.y), and goes through some of the tiles (blockIdx.x). It leaves
// its sums in the workspace, as the lanes hold them, and a second launch adds up the blocks'.
#include "cuda/products/epilogue.cuh"
#include "cuda/products/patch.cuh"
#include "cuda/products/suppliers.hpp"
#include "cuda/sums.cuh"

namespace convoy::detail::cuda {
namespace {

using Matrix = FloatSums<4>;

/// Which part of the weights a warp has.
struct WarpShare {
  int group, first_filter, first_chunk;
};

struct Sharing {
  int rows, columns;
  /// Warps along the chunks, and along the pixels.
  Divisor across;
  int deep;
  Divisor chunk_blocks, filter_blocks;
  int filters_in_group;

  [[nodiscard]] __device__ WarpShare of(int block, int warp_across) const {
    const auto [rest, chunk_block] = chunk_blocks.divide(block);
    const auto [group, filter_block] = filter_blocks.divide(rest);
    return {group, filter_block * 16 * rows,
            (chunk_block * int(across.value) + warp_across) * columns};
  }
  /// After its columns, a row has the sums of dy alone.
  [[nodiscard]] __host__ __device__ int matrices_in_warp() const { return rows * (columns + 1); }
};

struct WeightGradWork {
  Tiling tiling;
  Patch dy_patch;
  Sharing sharing;
  int sources_in_group;
  int stages;
  bool gives_sums;

  [[nodiscard]] __host__ __device__ int stage_bytes() const {
    return tiling.patch.bytes() + dy_patch.bytes();
  }
  /// Shared memory holds the stages and then the pixels' offsets; at the end, a row of each warp.
  [[nodiscard]] size_t shared_bytes() const {
    const size_t warps = sharing.deep > 1 ? sharing.deep * sharing.across.value : 0;
    return std::max(stages * stage_bytes() + dy_patch.cells * sizeof(int),
                    warps * (sharing.columns + 1) * warp_threads * sizeof(Matrix));
  }
};

template <int Rows, int Columns>
__global__ void __launch_bounds__(block_threads, Rows*(Columns + 1) <= 20 ? 2 : 1)
    weight_grad_kernel(const __grid_constant__ WeightGradWork work, const BFloat16* dy,
                       const BFloat16* x, Matrix* partials) {
  wait_for_operands();
  const Tiling& tiling = work.tiling;
  const Sharing& sharing = work.sharing;
  const int lane = threadIdx.x % warp_threads;
  const int warp = threadIdx.x / warp_threads;
  const Divisor::Result place = sharing.across.divide(warp);
  const WarpShare share = sharing.of(blockIdx.y, place.remainder);
  unsigned char* memory = dynamic_shared_memory();
  int* pixel_offsets = reinterpret_cast<int*>(memory + work.stages * work.stage_bytes());
  for (int i = threadIdx.x; i < work.dy_patch.cells; i += blockDim.x)
    pixel_offsets[i] = tiling.pixel_offset(i);

  int chunk_offsets[Columns / 2];
#pragma unroll
  for (int pair = 0; pair < Columns / 2; ++pair)
    chunk_offsets[pair] = tiling.chunk_offset(share.first_chunk + 2 * pair + lane / 16);
  const int in_dy = tiling.patch.bytes() + (lane % 8 + lane / 16 * 8) * work.dy_patch.pitch +
                    lane / 8 % 2 * chunk_bytes;
  const bool sums_dy = work.gives_sums && share.first_chunk == 0;

  Matrix sums[Rows][Columns + 1] = {};
  const auto load = [&](int tile, int stage) {
    unsigned char* to = memory + stage * work.stage_bytes();
    const PatchOrigin of_dy{tiling.corner(tile),
                            share.group * sharing.filters_in_group + share.first_filter,
                            sharing.filters_in_group - share.first_filter};
    load_patch(work.dy_patch, dy, of_dy, to + tiling.patch.bytes());
    load_patch(tiling.patch, x, origin_under(tiling, tile, share.group * work.sources_in_group),
               to);
  };
  for_own_tiles(tiling.count, work.stages, load, [&](int, int stage) {
    const uint32_t patch = shared_address(memory + stage * work.stage_bytes());
#pragma unroll 2
    for (int first = 16 * place.quotient; first < work.dy_patch.cells; first += 16 * sharing.deep) {
      const uint32_t pixel = patch + pixel_offsets[first + lane % 16];
      uint4 a[Rows];
#pragma unroll
      for (int i = 0; i < Rows; ++i) {
        a[i] = load_matrices_transposed(patch + in_dy + first * work.dy_patch.pitch +
                                        2 * i * chunk_bytes);
      }
#pragma unroll
      for (int pair = 0; pair < Columns / 2; ++pair) {
        const uint4 b = load_matrices_transposed(pixel + chunk_offsets[pair]);
#pragma unroll
        for (int i = 0; i < Rows; ++i) {
          multiply_add(sums[i][2 * pair].values, a[i], b.x, b.y);
          multiply_add(sums[i][2 * pair + 1].values, a[i], b.z, b.w);
        }
      }
      if (!sums_dy) continue;
#pragma unroll
      for (int i = 0; i < Rows; ++i)
        multiply_add(sums[i][Columns].values, a[i], pair_of_ones, pair_of_ones);
    }
  });

  auto* of_warps = reinterpret_cast<Matrix(*)[Columns + 1][warp_threads]>(memory);
  const int64_t own =
      (int64_t{blockIdx.x} * gridDim.y + blockIdx.y) * sharing.across.value + place.remainder;
#pragma unroll
  for (int i = 0; i < Rows; ++i) {
    if (place.quotient > 0) {
#pragma unroll
      for (int j = 0; j <= Columns; ++j) of_warps[warp][j][lane] = sums[i][j];
    }
    __syncthreads();
    if (place.quotient == 0) {
      for (int other = 1; other < sharing.deep; ++other) {
#pragma unroll
        for (int j = 0; j <= Columns; ++j)
          sums[i][j] = sums[i][j] + of_warps[warp + other * sharing.across.value][j][lane];
      }
#pragma unroll
      for (int j = 0; j <= Columns; ++j)
        partials[((own * Rows + i) * (Columns + 1) + j) * warp_threads + lane] = sums[i][j];
    }
    __syncthreads();
  }
}

/// Takes a lane's part of a matrix to its place among the weights.
struct StoreWeightGrad {
  Tiling tiling;
  Sharing sharing;
  int filter_size;
  BFloat16* dw;
  float* bias_grad;

  __device__ void operator()(int index, const Matrix& sums) const {
    const int lane = index % warp_threads;
    const int matrix = index / warp_threads % sharing.matrices_in_warp();
    const int column = matrix % (sharing.columns + 1);
    const auto [block, warp] =
        sharing.across.divide(index / warp_threads / sharing.matrices_in_warp());
    const WarpShare share = sharing.of(block, warp);
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      const int in_group =
          share.first_filter + matrix / (sharing.columns + 1) * 16 + k / 2 * 8 + lane / 4;
      if (in_group >= sharing.filters_in_group) break;
      const int filter = share.group * sharing.filters_in_group + in_group;
      const int value = lane % 4 * 2 + k % 2;
      if (column == sharing.columns) {
        if (bias_grad && share.first_chunk + value == 0) bias_grad[filter] = sums.values[k];
      } else if (const int element = tiling.filter_element(share.first_chunk + column, value);
                 element >= 0) {
        dw[filter * filter_size + element] = BFloat16(sums.values[k]);
      }
    }
  }
};

struct WarpShape {
  int rows, columns;
  void (*kernel)(WeightGradWork, const BFloat16*, const BFloat16*, Matrix*);
};

template <int Rows, int Columns>
constexpr WarpShape warp_shape{Rows, Columns, weight_grad_kernel<Rows, Columns>};

constexpr std::array warp_shapes{warp_shape<1, 2>, warp_shape<1, 6>,  warp_shape<2, 4>,
                                 warp_shape<2, 6>, warp_shape<2, 10>, warp_shape<3, 8>,
                                 warp_shape<4, 4>, warp_shape<4, 6>,  warp_shape<4, 8>};

Sharing sharing_for(const Sliding& sliding, const WarpShape& shape) {
  constexpr int most_warps = block_threads / warp_threads;
  const int64_t warps = ceil_div(sliding.chunks_under_filter(), shape.columns);
  const int64_t chunk_blocks = ceil_div(warps, most_warps);
  const int64_t across = ceil_div(warps, chunk_blocks);
  return {shape.rows,
          shape.columns,
          Divisor(across),
          static_cast<int>(most_warps / across),
          Divisor(chunk_blocks),
          Divisor(ceil_div(sliding.targets_in_group(), 16 * shape.rows)),
          static_cast<int>(sliding.targets_in_group())};
}

/// Roughly the cycles for 16 pixels: multiplying, reading shared memory, and filling it.
double cost_of(const Sliding& sliding, const Sharing& sharing) {
  const double multiplying =
      1.5 * sharing.rows * sharing.columns + 2 * sharing.rows + sharing.columns;
  const double idleness =
      static_cast<double>(block_threads) / (warp_threads * sharing.across.value * sharing.deep);
  const double loading =
      4.0 * (2 * sharing.rows + ceil_div(sliding.span(), chunk_values) * sliding.window.stride[0]);
  return (multiplying * sharing.across.value * idleness + loading) * sharing.chunk_blocks.value *
         sharing.filter_blocks.value;
}

struct Pipeline {
  int pixels, stages;
};
constexpr auto pipelines =
    std::to_array<Pipeline>({{512, 2}, {256, 2}, {512, 1}, {256, 1}, {128, 2}});

std::optional<Kernel> make_weight_grad(const KernelRequest& request, const Sliding& sliding,
                                       const WarpShape& shape, const Pipeline& pipeline) {
  const std::optional<Tiling> tiling = Tiling::of(sliding, pipeline.pixels);
  if (!tiling) return std::nullopt;
  const Sharing sharing = sharing_for(sliding, shape);
  const WeightGradWork work{*tiling,         tiling->target_patch(sliding, 16 * shape.rows),
                            sharing,         static_cast<int>(sliding.sources_in_group()),
                            pipeline.stages, request.op.as<Product>()->gives_sums};
  const int warps = sharing.across.value * sharing.deep;
  const int64_t weight_blocks =
      sliding.groups * sharing.chunk_blocks.value * sharing.filter_blocks.value;
  Grid grid{{}, dim3(warps * warp_threads), work.shared_bytes()};
  const int resident = resident_blocks(reinterpret_cast<const void*>(shape.kernel), grid.threads.x,
                                       grid.shared_bytes);
  if (resident < weight_blocks) return std::nullopt;
  grid.blocks = dim3(blocks_for(*tiling, resident / weight_blocks), weight_blocks);

  const auto entries = static_cast<int>(weight_blocks * sharing.across.value *
                                        sharing.matrices_in_warp() * warp_threads);
  const auto filter_size = static_cast<int>(sliding.taps() * sliding.span());
  const auto run = [=, kernel = shape.kernel](const Product& product, const Call& call) {
    auto* partials = static_cast<Matrix*>(call.workspace);
    launch_kernel(kernel, grid, call, work, call.input<BFloat16>(0), call.input<BFloat16>(1),
                  partials);
    sum_columns(call, partials, grid.blocks.x, entries,
                StoreWeightGrad{work.tiling, sharing, filter_size, call.output<BFloat16>(),
                                product.gives_sums ? call.output<float>(1) : nullptr});
  };
  const std::string name =
      describe_own(warps, 16 * shape.rows, 8 * shape.columns, pipeline.stages) + " of " +
      std::to_string(pipeline.pixels) + " pixels";
  return make_kernel<Product>(name, int64_t{entries} * grid.blocks.x * sizeof(Matrix), request,
                              run);
}

}  // namespace

Candidates own_weight_grads(const KernelRequest& request) {
  const std::optional<Sliding> sliding = Sliding::of(convolution_of(request));
  if (!sliding) return {};
  auto shapes = warp_shapes;
  std::stable_sort(shapes.begin(), shapes.end(), [&](const WarpShape& a, const WarpShape& b) {
    return cost_of(*sliding, sharing_for(*sliding, a)) <
           cost_of(*sliding, sharing_for(*sliding, b));
  });
  constexpr int shapes_offered = 3;
  const auto at = [=](int rank) {
    return make_weight_grad(request, *sliding, shapes[rank % shapes_offered],
                            pipelines[rank / shapes_offered]);
  };
  constexpr int count = shapes_offered * pipelines.size();
  return {count, at, own_version, count};
}

}  // namespace convoy::detail::cuda
