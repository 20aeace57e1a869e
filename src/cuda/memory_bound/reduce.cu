// Sums and maxima, read in packs. Where the innermost axis is reduced, a pack is one term of a
// plain reduction. Where it is kept, it stands for the channels of chain/channel_tiles.cuh.
#include "cuda/chain/channel_tiles.cuh"
#include "cuda/loops.cuh"
#include "kernels/reduce.hpp"
#include "ops/pooling.hpp"

namespace convoy::detail::cuda {
namespace {

// Each of these says what one element adds, and what becomes of the total.

struct Averaging {
  using Total = double;
  double divisor;
  float* y;

  __device__ static float term(float value, int64_t) { return value; }
  __device__ void operator()(int64_t at, double total) const { y[at] = total / divisor; }
};

struct Maximizing {
  struct Total {
    float value = -INFINITY;

    __device__ friend Total operator+(Total a, Total b) { return beats(b.value, a.value) ? b : a; }
  };
  float* y;

  __device__ static Total term(float value, int) { return {value}; }
  __device__ void operator()(int64_t at, Total total) const { y[at] = total.value; }
};

/// Also finds the first place of each maximum.
template <class Result>
struct Locating {
  /// A number's bits in its order, with NaN last, above the complement of its place.
  struct Total {
    uint64_t key = 0;

    __device__ friend Total operator+(Total a, Total b) { return {max(a.key, b.key)}; }
  };
  static constexpr uint32_t sign = 1U << 31;
  Result* y;
  int64_t* positions;

  __device__ static Total term(float value, int position) {
    // The sum makes both zeros alike, and every NaN the largest positive one.
    const auto bits = bits_as<int32_t>(__fadd_rn(value, 0));
    return {uint64_t{bits ^ (bits >> 31 | sign)} << 32 | uint32_t(~position)};
  }
  __device__ void operator()(int64_t at, Total total) const {
    const uint32_t ordered = total.key >> 32;
    y[at] = Result(bits_as<float>(ordered >= sign ? ordered ^ sign : ~ordered));
    positions[at] = ~static_cast<uint32_t>(total.key);
  }
};

template <class T, int Width, class Goal>
struct Reducer {
  using Total = typename Goal::Total;
  const T* x;
  FastWalk<2> kept;
  FastWalk<1> reduced;
  Goal goal;

  /// The term of a pack along the reduced axes.
  __device__ Total operator()(int64_t output, int64_t pack) const {
    const auto values =
        Pack<T, Width>::load(x + kept.offsets(output)[0] + reduced.offsets(pack * Width)[0]);
    auto total = Goal::term(values[0], pack * Width);
#pragma unroll
    for (int k = 1; k < Width; ++k) total = total + Goal::term(values[k], pack * Width + k);
    return total;
  }
};

template <class Goal>
struct StoreTotal {
  FastWalk<2> kept;
  Goal goal;

  __device__ void operator()(int64_t output, const typename Goal::Total& total) const {
    goal(kept.offsets(output)[1], total);
  }
};

/// blockIdx.z counts the kept axes outside the innermost.
template <class T, int Width, class Goal>
__global__ void __launch_bounds__(block_threads)
    columns_kernel(const __grid_constant__ Reducer<T, Width, Goal> work,
                   typename Goal::Total* partials) {
  wait_for_operands();
  using Total = typename Goal::Total;
  const int columns = work.kept.extents[0];
  const int rows = work.reduced.size;
  const int c = own_channel<Width>();
  const int64_t first_output = int64_t{blockIdx.z} * columns;
  const T* x = work.x + work.kept.offsets(first_output)[0] + c;
  Total totals[Width] = {};
  for_own_items(c < columns ? runs_of(rows) : 0, Direction::forwards, [&](int item) {
    const int first = item * pixels_in_run;
    Pack<T, Width> packs[pixels_in_run];
#pragma unroll
    for (int i = 0; i < pixels_in_run; ++i)
      packs[i] = Pack<T, Width>::load(x + work.reduced.offsets(min(first + i, rows - 1))[0]);
#pragma unroll
    for (int k = 0; k < Width; ++k) {
      auto run = Goal::term(packs[0][k], first);
#pragma unroll
      for (int i = 1; i < pixels_in_run; ++i) {
        if (first + i < rows) run = run + Goal::term(packs[i][k], first + i);
      }
      totals[k] = totals[k] + run;
    }
  });
  sum_over_pixels(totals, columns, [&](int column, const Total& total) {
    partials[(first_output + column) * gridDim.x + blockIdx.x] = total;
  });
}

template <class Definition, class T>
auto goal_of(const Call& call, int64_t terms) {
  if constexpr (std::is_same_v<Definition, AdaptiveMaxPool>) {
    return Locating<T>{call.output<T>(), call.output<int64_t>(1)};
  } else if constexpr (std::is_same_v<Definition, Max>) {
    return Maximizing{call.output<float>()};
  } else {
    return Averaging{std::is_same_v<Definition, Mean> ? double(terms) : 1, call.output<float>()};
  }
}

bool keeps_innermost(const ReductionWalks& walks) {
  return walks.kept.rank > 0 && walks.kept.strides[0][0] == 1;
}

int64_t innermost_of(const ReductionWalks& walks) {
  return keeps_innermost(walks) ? walks.kept.extents[0] : walks.reduced.extents[0];
}

/// `Goal` is deduced, since nvcc 12.4 garbles a kernel's argument that `decltype` has named.
template <class Definition, class T, int Width, class Goal>
Kernel make_packed(const KernelRequest& request, const ReductionWalks& walks,
                   Goal (*make_goal)(const Call&, int64_t)) {
  using Total = typename Goal::Total;
  const bool by_columns = keeps_innermost(walks);
  Grid grid = channel_tiles(runs_of(walks.reduced.size), innermost_of(walks), Width);
  grid.blocks.z = by_columns ? walks.kept.size / innermost_of(walks) : 1;
  grid.blocks.x = ceil_div(grid.blocks.x, ceil_div(grid.blocks.z, 4));
  const auto run = [=](const Definition&, const Call& call) {
    const Reducer<T, Width, Goal> work{call.input<T>(0), FastWalk(walks.kept),
                                       FastWalk(walks.reduced),
                                       make_goal(call, walks.reduced.size)};
    const StoreTotal<Goal> store{work.kept, work.goal};
    if (!by_columns)
      return CudaLoops::reduce<Total>(call, walks.kept.size, walks.reduced.size / Width, work,
                                      store);
    auto* partials = static_cast<Total*>(call.workspace);
    launch_kernel(columns_kernel<T, Width, Goal>, grid, call, work, partials);
    CudaLoops::reduce_once<Total>(call, walks.kept.size, grid.blocks.x,
                                  ReadPartial<Total>{partials, grid.blocks.x}, store);
  };
  const int64_t workspace =
      by_columns ? walks.kept.size * grid.blocks.x * sizeof(Total) : PlainDevice::scratch_bytes;
  return make_kernel<Definition>("packed", workspace, request, run);
}

template <class Definition>
std::optional<Kernel> make_reduction(const KernelRequest& request, const ReductionWalks& walks) {
  constexpr int64_t most_blocks_deep = 65535;
  constexpr int64_t fewest_rows = 32;
  const int64_t innermost = innermost_of(walks);
  std::optional<Kernel> kernel;
  if (request.inputs[0].size() >= Divisor::limit / 2 || walks.reduced.rank == 0) return kernel;
  if (keeps_innermost(walks) &&
      (walks.kept.size / innermost > most_blocks_deep || innermost > most_blocks_deep ||
       walks.reduced.size < fewest_rows)) {
    return kernel;
  }
  visit_pack(request.inputs[0].dtype, innermost,
             [&]<class T, int Width>(std::type_identity<T>, Constant<Width>) {
               kernel = make_packed<Definition, T, Width>(request, walks, goal_of<Definition, T>);
             });
  return kernel;
}

template <class Definition>
std::optional<Kernel> make_along_axes(const KernelRequest& request) {
  return make_reduction<Definition>(
      request, {*request.op.as<Definition>(), request.inputs[0], request.outputs[0]});
}

std::optional<Kernel> make_global_max(const KernelRequest& request) {
  if (request.op.as<AdaptiveMaxPool>()->size != Size2{1, 1}) return std::nullopt;
  const ReductionWalks walks({{2, 3}, true}, request.inputs[0], request.outputs[0]);
  return make_reduction<AdaptiveMaxPool>(request, walks);
}

}  // namespace

void add_reduction_kernels(KernelTable& table) {
  table.add_fast(Sum::name, make_along_axes<Sum>);
  table.add_fast(Mean::name, make_along_axes<Mean>);
  table.add_fast(Max::name, make_along_axes<Max>);
  table.add_fast(AdaptiveMaxPool::name, make_global_max);
}

}  // namespace convoy::detail::cuda
