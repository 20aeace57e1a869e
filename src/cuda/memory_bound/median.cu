// The 3x3 median of bfloat16. A thread owns eight channels of one pixel or, where there is only one
// channel, eight pixels of a row.
#include "cuda/elementwise.cuh"
#include "kernels/filter.hpp"

namespace convoy::detail::cuda {
namespace {

constexpr int width = full_width<BFloat16>;
using Values = Pack<BFloat16, width>;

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

/// The middle of: the largest of the rows' least, the middle of their middles, and the least of
/// their largest.
__device__ uint32_t median_of(const uint32_t (&keys)[9]) {
  uint32_t least[3], middles[3], largest[3];
#pragma unroll
  for (int row = 0; row < 3; ++row) {
    const uint32_t* own = keys + 3 * row;
    least[row] = min(min(own[0], own[1]), own[2]);
    middles[row] = middle(own[0], own[1], own[2]);
    largest[row] = max(max(own[0], own[1]), own[2]);
  }
  return middle(max(max(least[0], least[1]), least[2]), middle(middles[0], middles[1], middles[2]),
                min(min(largest[0], largest[1]), largest[2]));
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

/// A key is a value in order above its slot, so that all differ and ties sort as they stand.
template <bool AlongRow>
__global__ void forward_kernel(const __grid_constant__ Planes<const BFloat16> x,
                               const __grid_constant__ FastExtents extents, BFloat16* y,
                               uint8_t* slots) {
  wait_for_operands();
  if (thread_in_grid() * width >= x.size()) return;
  const Site at = extents.site(thread_in_grid() * width);
  Values around[9];
#pragma unroll
  for (int slot = 0; slot < 9; ++slot) around[slot] = load_slot<AlongRow>(x.data, x, at, slot);

  uint32_t medians[width];
  uint32_t nans = 0;
#pragma unroll
  for (int word = 0; word < width / 2; ++word) {
    uint32_t low[9], high[9];
#pragma unroll
    for (int slot = 0; slot < 9; ++slot) {
      const uint32_t pair = around[slot].words[word];
      nans |= (pair & ~signs) + 0x007f * each_half;
      low[slot] = __byte_perm(in_order(pair), slot, 0x1054);
      high[slot] = __byte_perm(in_order(pair), slot, 0x3254);
    }
    medians[2 * word] = median_of(low);
    medians[2 * word + 1] = median_of(high);
  }
  if ((nans & signs) != 0) return take_medians_one_by_one(x, at, y, slots);

  Values::of([&](int k) {
    const int offset = int(medians[k] >> 16) - 0x8000;
    return bits_as<float>((offset < 0 ? 0x8000 - offset : offset) * 0x10000U);
  }).store(y + at.index);
  Pack<uint8_t, width>::of([&](int k) {
    return static_cast<uint8_t>(medians[k]);
  }).store(slots + at.index);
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
  launch_kernel(x.c == 1 ? forward_kernel<true> : forward_kernel<false>,
                grid_over(x.size() / width), call, x, FastExtents(x), call.output<BFloat16>(),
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
