// Any linear map of pictures that treats rows and columns apart, from a table of taps for each. A
// block owns a tile of the result (blockIdx.x) in some packs of channels (blockIdx.y). It first
// mixes the source's rows into shared memory, and then mixes the columns of that.
#include "cuda/divisor.hpp"
#include "cuda/launch.cuh"
#include "cuda/memory_bound/tap_table.hpp"
#include "cuda/pack.cuh"
#include "ops/filter.hpp"
#include "ops/pooling.hpp"
#include "ops/resample.hpp"
#include "ops/spatial.hpp"

namespace convoy::detail::cuda {
namespace {

/// Of shared memory, for a block.
constexpr int most_bytes = 32 << 10;
/// A thread takes this many places that have the same taps.
constexpr int batch = 2;

struct SeparableWork {
  struct Axis {
    const int* starts;
    const Tap* taps;
    int sources, targets, tile;
  };
  /// A column's tap names a place among the `cells` source columns that are listed for its tile.
  Axis rows, columns;
  const int* listed;
  int cells;
  PixelGrid tiles;
  int channels;
};

/// Calls `visit(line, first, step)` for each of a thread's batches. A line has `length` places, of
/// which a batch takes `first` and those whole steps after it.
template <class Visit>
__device__ void for_own_batches(int lines, int length, const Visit& visit) {
  const int step = (length + batch - 1) / batch;
  const float inverse = 1.0F / step;
#pragma unroll 1
  for (int i = threadIdx.y; i < lines * step; i += blockDim.y) {
    const int line = (i + 0.5F) * inverse;
    visit(line, i - line * step, step);
  }
}

template <class T, int Width>
__global__ void __launch_bounds__(block_threads, 5)
    separable_kernel(const __grid_constant__ SeparableWork work, const T* x, T* y) {
  // Halves of 16 bytes lie apart, so that neighbouring lanes meet no bank twice.
  constexpr int half = std::min(Width, 4), halves = Width / half;
  using Half = Pack<float, half>;
  const PixelGrid::Place tile = work.tiles.place(blockIdx.x);
  const int channel = (blockIdx.y * blockDim.x + threadIdx.x) * Width;
  const int top = tile.i * work.rows.tile, left = tile.j * work.columns.tile;
  const int height = channel < work.channels ? min(work.rows.tile, work.rows.targets - top) : 0;
  const int breadth = min(work.columns.tile, work.columns.targets - left);
  const auto cell = [&](int row, int column, int which) {
    return reinterpret_cast<Half*>(dynamic_shared_memory()) + threadIdx.x +
           ((which * height + row) * work.cells + column) * blockDim.x;
  };
  wait_for_operands();
  x += tile.n * work.rows.sources * work.columns.sources * work.channels + channel;
  for_own_batches(height, work.cells, [&](int row, int first, int step) {
    int offsets[batch];
#pragma unroll
    for (int i = 0; i < batch; ++i)
      offsets[i] =
          work.listed[tile.j * work.cells + min(first + i * step, work.cells - 1)] * work.channels;
    float sums[batch][Width] = {};
    const int end = work.rows.starts[top + row + 1];
#pragma unroll 2
    for (int t = work.rows.starts[top + row]; t < end; ++t) {
      const Tap tap = work.rows.taps[t];
      const T* line = x + tap.source * work.columns.sources * work.channels;
#pragma unroll
      for (int i = 0; i < batch; ++i) {
        const auto values = Pack<T, Width>::load(line + offsets[i]);
#pragma unroll
        for (int k = 0; k < Width; ++k) sums[i][k] += tap.weight * values[k];
      }
    }
#pragma unroll
    for (int n = 0; n < batch * halves; ++n) {
      const int i = n / halves, h = n % halves;
      if (first + i * step < work.cells)
        *cell(row, first + i * step, h) = Half::of([&](int k) { return sums[i][h * half + k]; });
    }
  });
  __syncthreads();
  if (height == 0) return;
  y += ((tile.n * work.rows.targets + top) * work.columns.targets + left) * work.channels + channel;
  for_own_batches(breadth, height, [&](int column, int first, int step) {
    float sums[batch][Width] = {};
    const int end = work.columns.starts[left + column + 1];
#pragma unroll 2
    for (int t = work.columns.starts[left + column]; t < end; ++t) {
      const Tap tap = work.columns.taps[t];
#pragma unroll
      for (int n = 0; n < batch * halves; ++n) {
        const int i = n / halves, h = n % halves;
        const Half values = *cell(min(first + i * step, height - 1), tap.source, h);
#pragma unroll
        for (int k = 0; k < half; ++k) sums[i][h * half + k] += tap.weight * values[k];
      }
    }
#pragma unroll
    for (int i = 0; i < batch; ++i) {
      const int row = first + i * step;
      if (row >= height) break;
      Pack<T, Width>::of([&](int k) {
        return sums[i][k];
      }).store(y + (row * work.columns.targets + column) * work.channels);
    }
  });
}

/// The columns in tiles, each with a list of the source's columns that it reads.
struct TiledColumns {
  TapLists taps;
  /// All as long as the longest.
  std::vector<int> listed;
  int breadth, cells = 1;

  TiledColumns(const TapLists& columns, int64_t breadth) : taps(columns), breadth(breadth) {
    const int targets = static_cast<int>(taps.starts.size()) - 1;
    std::vector<std::vector<int>> lists;
    for (int left = 0; left < targets; left += breadth) {
      const std::span own(taps.taps.begin() + taps.starts[left],
                          taps.taps.begin() + taps.starts[std::min<int>(left + breadth, targets)]);
      std::vector<int>& list = lists.emplace_back();
      for (const Tap& tap : own) list.push_back(tap.source);
      std::sort(list.begin(), list.end());
      list.erase(std::unique(list.begin(), list.end()), list.end());
      for (Tap& tap : own)
        tap.source = std::lower_bound(list.begin(), list.end(), tap.source) - list.begin();
      cells = std::max<int>(cells, list.size());
    }
    for (std::vector<int>& list : lists) {
      list.resize(cells, list.empty() ? 0 : list.back());
      listed.insert(listed.end(), list.begin(), list.end());
    }
  }
};

/// Gives nothing where one pixel's taps do not fit in shared memory.
template <class T, int Width>
std::optional<Kernel> make_tiled(const KernelRequest& request, const TapLists& rows,
                                 const TapLists& columns, Backend& backend) {
  const Extents x = Call::extents_of(request.inputs[0]), y = Call::extents_of(request.outputs[0]);
  const int64_t slices = ceil_div(x.c / Width, 8), lanes = ceil_div(x.c / Width, slices);
  const int64_t cell_bytes = lanes * Width * sizeof(float);
  const int64_t room = std::min<int64_t>(most_bytes / cell_bytes, 1024);
  // Tiles are four rows high where they can be, so that the first cache serves their rows' shared
  // taps.
  int64_t across = ceil_div(y.w, 256);
  TiledColumns tiled(columns, ceil_div(y.w, across));
  while (tiled.cells > room / 4 && tiled.breadth > 1) {
    across += ceil_div(across, 8);
    tiled = {columns, ceil_div(y.w, across)};
  }
  if (tiled.cells > room || slices > UINT16_MAX) return std::nullopt;
  const int64_t height = even_share(y.h, room / tiled.cells);

  const TapTable of_rows(rows, backend), of_columns(tiled.taps, backend);
  const std::shared_ptr<void> listed = uploaded(tiled.listed, backend);
  const SeparableWork work{
      {of_rows.starts(), of_rows.taps(), int(x.h), int(y.h), int(height)},
      {of_columns.starts(), of_columns.taps(), int(x.w), int(y.w), tiled.breadth},
      static_cast<int*>(listed.get()),
      tiled.cells,
      {ceil_div(y.h, height), ceil_div(y.w, tiled.breadth)},
      int(x.c)};
  const Grid grid{dim3(x.n * work.tiles.height.value * work.tiles.width.value, slices),
                  dim3(lanes, block_threads / lanes), size_t(height * tiled.cells * cell_bytes)};
  const auto run = [=, held = std::tuple(of_rows, of_columns, listed)](const Launch& launch) {
    launch_kernel(separable_kernel<T, Width>, grid, launch, work,
                  static_cast<const T*>(launch.inputs[0]), static_cast<T*>(launch.outputs[0]));
  };
  return Kernel{"separable", 0, run};
}

using TapsAlong = std::optional<TapLists>(const KernelRequest& request, int axis);

std::optional<Kernel> make_separable(const KernelRequest& request, TapsAlong* taps_along,
                                     Backend& backend) {
  const TensorType& x = request.inputs[0];
  const std::optional<TapLists> rows = taps_along(request, 0), columns = taps_along(request, 1);
  std::optional<Kernel> kernel;
  if (!rows || !columns || std::max(x.size(), request.outputs[0].size()) >= Divisor::limit)
    return kernel;
  visit_pack(x.dtype, x.dim(1), [&]<class T, int Width>(std::type_identity<T>, Constant<Width>) {
    kernel = make_tiled<T, Width>(request, *rows, *columns, backend);
  });
  return kernel;
}

std::optional<TapLists> taps_of_resizing(const KernelRequest& request, int axis) {
  const ResampleBoth& both = *request.op.as<ResampleBoth>();
  const Op& step = resampling_of(both.first)->axis == axis ? both.first : both.second;
  return TapLists::of({step, request.inputs, request.outputs});
}

}  // namespace

void add_separable_kernels(KernelTable& table, Backend& backend) {
  const auto add = [&](std::string_view name, TapsAlong* taps_along) {
    table.add_fast(name, [=, &backend](const KernelRequest& request) {
      return make_separable(request, taps_along, backend);
    });
  };
  add(ResampleBoth::name, taps_of_resizing);
  add(AvgPool::name, TapLists::of_pooling);
  add(AvgPoolGrad::name, TapLists::of_pooling);
  add(PadGrad::name, TapLists::of_padding);
  add(Blur::name, TapLists::of_blur);
}

}  // namespace convoy::detail::cuda
