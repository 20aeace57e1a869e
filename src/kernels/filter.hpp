#pragma once

#include <cmath>

#include "kernels/call.hpp"
#include "ops/filter.hpp"

namespace convoy::detail {

/// The rows and the columns of the window around a site.
struct Neighbourhood {
  std::array<int64_t, 3> rows, columns;

  CONVOY_HOST_DEVICE Neighbourhood(const Extents& x, const Site& at)
      : rows{at.i == 0 ? x.h - 1 : at.i - 1, at.i, at.i + 1 == x.h ? 0 : at.i + 1},
        columns{at.j == 0 ? x.w - 1 : at.j - 1, at.j, at.j + 1 == x.w ? 0 : at.j + 1} {}
};

/// Where the nine elements around one are stored, in row-major order.
CONVOY_HOST_DEVICE inline std::array<int64_t, 9> neighbours(const Extents& x, const Site& at) {
  const auto [rows, columns] = Neighbourhood(x, at);
  std::array<int64_t, 9> indices{};
  for (int slot = 0; slot < 9; ++slot)
    indices[slot] = x.index(at.n, at.c, rows[slot / 3], columns[slot % 3]);
  return indices;
}

template <class Loops, class T>
void run_plain(const Blur&, const Call& call) {
  const auto x = call.input_planes<T>(0);
  Loops::fill(
      call, call.output_planes<T>(),
      [=] CONVOY_DEVICE(auto at) {
        const Neighbourhood around(x, at);
        auto sum = x.zeros(at);
        for (int u = 0; u < 3; ++u) {
          for (int v = 0; v < 3; ++v)
            sum.add(x(at, around.rows[u], around.columns[v]), (1 << (u % 2 + v % 2)) / 16.0F);
        }
        return sum;
      },
      9);
}

/// The slot of the value that four others come before in a stable sort, or of the first NaN.
template <class T>
CONVOY_HOST_DEVICE int median_slot(const std::array<T, 9>& values) {
  int found = 0;
  for (int slot = 0; slot < 9; ++slot) {
    if (std::isnan(values[slot])) return slot;
    int earlier = 0;
    for (int other = 0; other < 9; ++other) {
      earlier += other < slot ? values[other] <= values[slot] : values[other] < values[slot];
    }
    if (earlier == 4) found = slot;
  }
  return found;
}

template <class T>
CONVOY_HOST_DEVICE void take_median(const Planes<const T>& x, const Site& at, T* y,
                                    uint8_t* slots) {
  const auto around = neighbours(x, at);
  std::array<Compute<T>, 9> values{};
  for (int slot = 0; slot < 9; ++slot) values[slot] = x.data[around[slot]];
  const int slot = median_slot(values);
  y[at.index] = x.data[around[slot]];
  slots[at.index] = slot;
}

template <class Loops, class T>
void run_plain(const Median&, const Call& call) {
  const auto x = call.input_planes<T>(0);
  T* y = call.output<T>();
  auto* slots = call.output<uint8_t>(1);
  Loops::for_each(call, x, [=] CONVOY_DEVICE(Site at) { take_median(x, at, y, slots); }, 81);
}

/// An element is in slot s of the window whose centre is in its own slot 8 - s.
template <class Loops, class T>
void run_plain(const MedianGrad&, const Call& call) {
  const T* dy = call.input<T>(0);
  const auto* slots = call.input<uint8_t>(1);
  const auto dx = call.output_planes<T>();
  Loops::for_each(
      call, dx,
      [=] CONVOY_DEVICE(Site at) {
        const auto around = neighbours(dx, at);
        Compute<T> sum = 0;
        for (int slot = 0; slot < 9; ++slot) {
          if (slots[around[slot]] == 8 - slot) sum += dy[around[slot]];
        }
        dx.store(at, sum);
      },
      9);
}

}  // namespace convoy::detail
