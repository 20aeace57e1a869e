// Small matrix products, which are bound by latency. A few warps own a 16x16 tile of y and share
// out its depth. Each loads its operands straight into the tensor cores' registers, many steps at
// once.
//
// The order of the depth is free, and so is that of a tile's rows and columns. They are chosen so
// that a lane has two neighbouring lines of either operand at four neighbouring depths, and then
// two rows of four columns of y.
#include "cuda/divisor.hpp"
#include "cuda/products/epilogue.cuh"
#include "cuda/products/suppliers.hpp"
#include "cuda/sums.cuh"

namespace convoy::detail::cuda {
namespace {

constexpr int side = 16;
constexpr int warps = block_threads / warp_threads;

/// Which neighbours of an operand load together.
enum class Access : uint8_t { along_depth, across_lines, one_by_one };

/// Its lines are the rows of the left operand, or the columns of the right one.
struct Operand {
  const BFloat16* data;
  int lines, depth, line_stride, depth_stride;

  Operand(const TensorType& type, bool lines_are_rows)
      : data(nullptr),
        lines(type.dim(lines_are_rows ? 0 : 1)),
        depth(type.dim(lines_are_rows ? 1 : 0)),
        line_stride(lines_are_rows ? depth : 1),
        depth_stride(lines_are_rows ? 1 : lines) {}

  [[nodiscard]] Access access() const {
    if (depth_stride == 1 && depth % 4 == 0) return Access::along_depth;
    return line_stride == 1 && lines % 2 == 0 ? Access::across_lines : Access::one_by_one;
  }

  /// The pairs at k of both lines, and then those at k + 2. The depth ends at `end`.
  template <Access How>
  [[nodiscard]] __device__ uint4 load(int line, int k, int end) const {
    const auto part = [&]<int Width>(Constant<Width>, int u, int v) {
      return Pack<BFloat16, Width>::load_or_zeros(
          data + (line + u) * line_stride + (k + v) * depth_stride,
          line + u < lines && k + v < end);
    };
    if constexpr (How == Access::along_depth) {
      const auto first = part(Constant<4>{}, 0, 0);
      const auto second = part(Constant<4>{}, 1, 0);
      return {first.words[0], second.words[0], first.words[1], second.words[1]};
    } else {
      uint32_t at[4];
#pragma unroll
      for (int v = 0; v < 4; ++v) {
        at[v] = How == Access::across_lines
                    ? part(Constant<2>{}, 0, v).words[0]
                    : __byte_perm(part(Constant<1>{}, 0, v).words[0].bits,
                                  part(Constant<1>{}, 1, v).words[0].bits, 0x5410);
      }
      return {__byte_perm(at[0], at[1], 0x5410), __byte_perm(at[0], at[1], 0x7632),
              __byte_perm(at[2], at[3], 0x5410), __byte_perm(at[2], at[3], 0x7632)};
    }
  }
};

struct Multiplication {
  Operand a, b;
  /// The warps that share a tile, and the depth that each takes.
  Divisor sharers;
  int share;
  Divisor tiles_across;
};

/// Those of the even and of the odd columns, and those of a's rows alone.
using TileSums = std::array<FloatSums<4>, 3>;

template <Access OfA, Access OfB>
__global__ void __launch_bounds__(block_threads)
    matmul_kernel(const __grid_constant__ Multiplication work, const ElementEpilogue epilogue,
                  BFloat16* y, float* row_sums) {
  wait_for_operands();
  const int warp = threadIdx.x / warp_threads;
  const int lane = threadIdx.x % warp_threads;
  const Divisor::Result own = work.sharers.divide(blockIdx.x * warps + warp);
  const Divisor::Result tile = work.tiles_across.divide(own.quotient);
  const int row = tile.quotient * side + lane / 4 * 2;
  const int column = tile.remainder * side + lane % 4 * 4;
  const int columns = work.b.lines;
  const auto span = [&](int u) {
    return ChannelSpan<4>{int64_t{row + u} * columns + column,
                          row + u < work.a.lines ? columns - column : 0, columns % 4 == 0};
  };

  float bias[4] = {};
  Pack<BFloat16, 4> others[2] = {};
  if (own.remainder == 0) {
    for (int k = 0; k < 4; ++k)
      bias[k] = epilogue.bias && column + k < columns ? epilogue.bias[column + k] : 0;
    for (int u = 0; u < 2 && epilogue.like_result; ++u)
      others[u] = span(u).load(epilogue.like_result);
  }

  constexpr int in_flight = OfA == Access::along_depth && OfB == Access::along_depth ? 8 : 4;
  const int end = min((own.remainder + 1) * work.share, work.a.depth);
  TileSums sums{};
  for (int first = own.remainder * work.share; first < end; first += in_flight * side) {
    uint4 a[in_flight], b[in_flight];
#pragma unroll
    for (int i = 0; i < in_flight; ++i) {
      const int k = first + i * side + lane % 4 * 4;
      a[i] = work.a.load<OfA>(row, k, end);
      b[i] = work.b.load<OfB>(tile.remainder * side + lane / 4 * 2, k, end);
    }
#pragma unroll
    for (int i = 0; i < in_flight; ++i) {
      multiply_add(sums[0].values, a[i], b[i].x, b[i].z);
      multiply_add(sums[1].values, a[i], b[i].y, b[i].w);
      if (row_sums) multiply_add(sums[2].values, a[i], pair_of_ones, pair_of_ones);
    }
  }

  __shared__ TileSums of_warps[warps][warp_threads];
  if (own.remainder != 0) of_warps[warp][lane] = sums;
  __syncthreads();
  if (own.remainder != 0) return;
  for (int other = 1; other < work.sharers.value; ++other) {
#pragma unroll
    for (int i = 0; i < 3; ++i) sums[i] = sums[i] + of_warps[warp + other][lane][i];
  }
#pragma unroll
  for (int u = 0; u < 2; ++u) {
    span(u).store(y, Pack<BFloat16, 4>::of([&](int k) {
                    return epilogue(sums[k % 2].values[2 * u + k / 2] + bias[k], others[u][k]);
                  }));
    if (row_sums && column == 0 && row + u < work.a.lines)
      row_sums[row + u] = sums[2].values[2 * u];
  }
}

template <Access OfA>
constexpr std::array kernels_for{matmul_kernel<OfA, Access::along_depth>,
                                 matmul_kernel<OfA, Access::across_lines>,
                                 matmul_kernel<OfA, Access::one_by_one>};
constexpr std::array kernels{kernels_for<Access::along_depth>, kernels_for<Access::across_lines>,
                             kernels_for<Access::one_by_one>};

}  // namespace

Candidates own_matmuls(const KernelRequest& request) {
  const Matmul& core = *request.op.as<Product>()->core.as<Matmul>();
  const Operand a(request.inputs[0], !core.transpose_a);
  const Operand b(request.inputs[1], core.transpose_b);
  const int64_t tiles_across = ceil_div(b.lines, side);
  const int64_t tiles = ceil_div(a.lines, side) * tiles_across;
  const int64_t steps = ceil_div(a.depth, side);
  // The first candidate shares as far as there are steps to share and warps to spare.
  const auto likely =
      std::bit_floor<uint64_t>(std::clamp<int64_t>(std::min(steps / 2, 2048 / tiles), 1, warps));

  const auto at = [=](int rank) -> std::optional<Kernel> {
    const int sharers = 1 << (std::countr_zero(likely) + rank) % 4;
    if (sharers > steps) return std::nullopt;
    const Multiplication planned{a, b, Divisor(sharers),
                                 static_cast<int>(ceil_div(steps, sharers) * side),
                                 Divisor(tiles_across)};
    const auto run = [=](const Product& product, const Call& call) {
      Multiplication work = planned;
      work.a.data = call.input<BFloat16>(0);
      work.b.data = call.input<BFloat16>(1);
      launch_kernel(kernels[static_cast<int>(a.access())][static_cast<int>(b.access())],
                    grid_over(tiles * sharers * warp_threads), call, work, {product, call},
                    call.output<BFloat16>(), product.gives_sums ? call.output<float>(1) : nullptr);
    };
    return make_kernel<Product>("own, " + std::to_string(sharers) + " warps a tile", 0, request,
                                run);
  };
  return {4, at, own_version};
}

}  // namespace convoy::detail::cuda
