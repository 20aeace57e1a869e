// The median of 3x3 and its gradient. Between a row's first pixel and its last, every element has
// its neighbours at the same distances, so vectors run along the row whatever the channels.
#include "cpu/kernels.hpp"
#include "cpu/memory_bound/lanes.hpp"
#include "cpu/threads.hpp"
#include "kernels/filter.hpp"
#include "ops/scalar_math.hpp"

namespace convoy::detail::cpu {
namespace {

using Around = std::array<int64_t, 9>;

/// Calls `body(lanes, offset, around)`, where the elements lie that far after `around`.
void for_each_window(const Extents& x, const auto& body) {
  vectorized_for(x.n * x.h, 16 * x.w * x.c, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      for (int64_t j = 0; j < x.w;) {
        const int64_t pixels = j == 0 || j + 1 == x.w ? 1 : x.w - 2;
        const Around around = neighbours(x, {row / x.h, 0, row % x.h, j, 0});
        with_lanes(pixels * x.c, [&](auto lanes) {
          lanes.cover(pixels * x.c, [&](int64_t k, int64_t) { body(lanes, k, around); });
        });
        j += pixels;
      }
    }
  });
}

/// The same choice as median_slot's.
void take_medians(const Median&, const Call& call) {
  const auto x = call.input_planes<float>(0);
  float* y = call.output<float>();
  auto* slots = call.output<uint8_t>(1);
  for_each_window(x, [&]<class L>(L, int64_t k, const Around& around) {
    using Integers = typename L::Integers;
    std::array<typename L::Floats, 9> values;
    std::array<Integers, 9> earlier;
    for (int slot = 0; slot < 9; ++slot) {
      values[slot] = L::load(x.data + around[slot] + k);
      earlier[slot] = Integers{} + slot;
    }
    CONVOY_UNROLL
    for (int slot = 1; slot < 9; ++slot) {
      CONVOY_UNROLL
      for (int other = 0; other < slot; ++other) {
        const Integers overtakes = values[slot] < values[other];  // -1 where it does
        earlier[slot] += overtakes;
        earlier[other] -= overtakes;
      }
    }
    auto median = values[0];
    Integers found{};
    const auto choose = [&](int slot, Integers where) {
      median = where ? values[slot] : median;
      found = where ? Integers{} + slot : found;
    };
    CONVOY_UNROLL
    for (int slot = 1; slot < 9; ++slot) choose(slot, earlier[slot] == 4);
    CONVOY_UNROLL
    for (int slot = 8; slot >= 0; --slot) choose(slot, is_nan(values[slot]));
    L::store(y + around[4] + k, median);
    L::store(slots + around[4] + k, found);
  });
}

/// An element is in slot s of the window whose centre is in its own slot 8 - s.
void return_gradients(const MedianGrad&, const Call& call) {
  const auto* dy = call.input<float>(0);
  const auto* slots = call.input<uint8_t>(1);
  const auto dx = call.output_planes<float>();
  for_each_window(dx, [&]<class L>(L, int64_t k, const Around& around) {
    typename L::Floats sum{};
    CONVOY_UNROLL
    for (int slot = 0; slot < 9; ++slot) {
      const int64_t at = around[slot] + k;
      sum += L::load(slots + at) == 8 - slot ? L::load(dy + at) : typename L::Floats{};
    }
    L::store(dx.data + around[4] + k, sum);
  });
}

}  // namespace

void add_median_kernels(KernelTable& table) {
  add_vectorized<Median>(table, take_medians);
  add_vectorized<MedianGrad>(table, return_gradients);
}

}  // namespace convoy::detail::cpu
