// The 3x3 median of bfloat16. A thread owns eight channels of one pixel or, where there is only one
// channel, eight pixels of a row.
#include "cuda/elementwise.cuh"
#include "kernels/filter.hpp"

namespace convoy::detail::cuda {
namespace {

constexpr int width = full_width<BFloat16>;
using Values = Pack<BFloat16, width>;

constexpr int strip_rows = 8;
constexpr uint32_t each_half = 0x00010001;
constexpr uint32_t signs = 0x8000 * each_half;

/// Turns a pair of numbers into integers of the same order, with both zeros alike, by negating the
/// magnitudes of the negative ones around the middle of the range.
__device__ uint32_t in_order(uint32_t pair) {
  const uint32_t negative = (pair & signs) >> 15;
  return ((pair | signs) ^ negative * 0xffff) + negative;
}

__device__ uint32_t middle(uint32_t a, uint32_t b, uint32_t c) {
  return a ^ b ^ c ^ min(min(a, b), c) ^ max(max(a, b), c);
}

/// Three neighbours in a row, sorted, for each of a thread's elements. A key is a value in order
/// above its place, so that all differ and ties sort as they stand.
struct SortedRow {
  uint32_t least[width], middles[width], largest[width];
  bool has_nan;

  SortedRow() = default;
  __device__ SortedRow(const Values (&row)[3], int first_place) {
    uint32_t nans = 0;
#pragma unroll
    for (int k = 0; k < width; ++k) {
      uint32_t keys[3];
#pragma unroll
      for (int i = 0; i < 3; ++i) {
        const uint32_t pair = row[i].words[k / 2];
        nans |= (pair & ~signs) + 0x007f * each_half;
        keys[i] = __byte_perm(in_order(pair), first_place + i, k % 2 == 0 ? 0x1054 : 0x3254);
      }
      least[k] = min(min(keys[0], keys[1]), keys[2]);
      largest[k] = max(max(keys[0], keys[1]), keys[2]);
      middles[k] = middle(keys[0], keys[1], keys[2]);
    }
    has_nan = (nans & signs) != 0;
  }
};

/// The middle of: the largest of the rows' least, the middle of their middles, and the least of
/// their largest.
__device__ uint32_t median_of(const SortedRow& a, const SortedRow& b, const SortedRow& c, int k) {
  return middle(max(max(a.least[k], b.least[k]), c.least[k]),
                middle(a.middles[k], b.middles[k], c.middles[k]),
                min(min(a.largest[k], b.largest[k]), c.largest[k]));
}

[[gnu::noinline]] __device__ void take_medians_one_by_one(const Planes<const BFloat16>& x, Site at,
                                                          BFloat16* y, uint8_t* slots) {
  int64_t& along = x.c == 1 ? at.j : at.c;
#pragma unroll 1
  for (int k = 0; k < width; ++k, ++along, ++at.index) take_median(x, at, y, slots);
}

/// The pack in one slot of the windows around a thread's elements.
template <bool AlongRow, class T>
__device__ Pack<T, width> load_slot(const T* all, const Extents& x, const Site& at, int slot) {
  const Neighbourhood around(x, at);
  const T* own = all + at.index + int(around.rows[slot / 3] - at.i) * int(x.w) * int(x.c);
  const int column = slot % 3;
  if (column == 1) return Pack<T, width>::load(own);
  if constexpr (AlongRow) {
    const auto middle = Pack<T, width>::load(own);
    const int64_t after = at.j + width == x.w ? 0 : at.j + width;
    const Compute<T> edge = own[int((column == 0 ? around.columns[0] : after) - at.j)];
    return Pack<T, width>::of([&](int k) {
      const int source = k + column - 1;
      return source < 0 || source == width ? edge : middle[source];
    });
  } else {
    return Pack<T, width>::load(own + int(around.columns[column] - at.j) * int(x.c));
  }
}

/// A thread goes down a strip, and so sorts each row once for three windows.
template <bool AlongRow>
__global__ void __launch_bounds__(block_threads, 2)
    forward_kernel(const __grid_constant__ Planes<const BFloat16> x,
                   const __grid_constant__ FastExtents strips, BFloat16* y, uint8_t* slots) {
  wait_for_operands();
  if (thread_in_grid() * width >= strips.size()) return;
  const Site strip = strips.site(thread_in_grid() * width);
  const int top = strip.i * strip_rows, height = x.h;
  const auto site = [&](int i) {
    return Site{strip.n, strip.c, i, strip.j, x.index(strip.n, strip.c, i, strip.j)};
  };
  // From the row above the strip on. The picture wraps around.
  Values next[3];
  const auto load = [&](int row) {
    const int i = top + row - 1;
#pragma unroll
    for (int k = 0; k < 3; ++k)
      next[k] =
          load_slot<AlongRow>(x.data, x, site(i < 0 ? height - 1 : (i < height ? i : 0)), 3 + k);
  };
  SortedRow rows[3];
  load(0);
#pragma unroll
  for (int row = 0; row < strip_rows + 2; ++row) {
    if (top + row - 2 >= height) break;
    const Values loaded[3] = {next[0], next[1], next[2]};
    if (row <= strip_rows) load(row + 1);
    rows[row % 3] = {loaded, 3 * row};
    if (row < 2) continue;
    const Site at = site(top + row - 2);
    if (rows[0].has_nan || rows[1].has_nan || rows[2].has_nan) {
      take_medians_one_by_one(x, at, y, slots);
      continue;
    }
    const auto median = [&](int k) { return median_of(rows[0], rows[1], rows[2], k); };
    Values::of([&](int k) {
      const int offset = int(median(k) >> 16) - 0x8000;
      return bits_as<float>((offset < 0 ? 0x8000 - offset : offset) * 0x10000U);
    }).store(y + at.index);
    Pack<uint8_t, width>::of([&](int k) {
      return static_cast<uint8_t>(median(k) - 3 * (row - 2));
    }).store(slots + at.index);
  }
}

template <bool AlongRow>
__global__ void backward_kernel(const BFloat16* dy, const uint8_t* slots,
                                const __grid_constant__ FastExtents extents, BFloat16* dx) {
  wait_for_operands();
  if (thread_in_grid() * width >= extents.size()) return;
  const Site at = extents.site(thread_in_grid() * width);
  float sums[width] = {};
#pragma unroll
  for (int slot = 0; slot < 9; ++slot) {
    RoutedGradient<BFloat16, width> routed;
    routed.dy = load_slot<AlongRow>(dy, extents, at, slot);
    routed.slots = load_slot<AlongRow>(slots, extents, at, slot);
    routed.add_to(sums, 8 - slot);
  }
  Values::of([&](int k) { return sums[k]; }).store(dx + at.index);
}

void run_forward(const Median&, const Call& call) {
  const auto x = call.input_planes<BFloat16>(0);
  const FastExtents strips({x.n, x.c, ceil_div(x.h, strip_rows), x.w});
  launch_kernel(x.c == 1 ? forward_kernel<true> : forward_kernel<false>,
                grid_over(strips.size() / width), call, x, strips, call.output<BFloat16>(),
                call.output<uint8_t>(1));
}

void run_backward(const MedianGrad&, const Call& call) {
  const auto dy = call.input_planes<BFloat16>(0);
  launch_kernel(dy.c == 1 ? backward_kernel<true> : backward_kernel<false>,
                grid_over(dy.size() / width), call, dy.data, call.input<uint8_t>(1),
                FastExtents(dy), call.output<BFloat16>());
}

template <class Definition>
void add(KernelTable& table, void (*run)(const Definition&, const Call&)) {
  table.add_fast(Definition::name, [run](const KernelRequest& request) -> std::optional<Kernel> {
    const TensorType& x = request.inputs[0];
    const int64_t packed = x.dim(1) == 1 ? x.dim(3) : x.dim(1);
    if (x.dtype != DType::bf16 || packed % width != 0 || x.size() >= Divisor::limit)
      return std::nullopt;
    return make_kernel<Definition>("packed", 0, request, run);
  });
}

}  // namespace

void add_median_kernels(KernelTable& table) {
  add(table, run_forward);
  add(table, run_backward);
}

}  // namespace convoy::detail::cuda
