#pragma once

#include <cmath>

#include "kernels/call.hpp"
#include "ops/filter.hpp"

namespace convoy::detail {

/// Where the nine elements around one are stored, in row-major order.
CONVOY_HOST_DEVICE inline std::array<int64_t, 9> neighbours(const Extents& x, const Site& at) {
  const std::array rows{at.i == 0 ? x.h - 1 : at.i - 1, at.i, at.i + 1 == x.h ? 0 : at.i + 1};
  const std::array columns{at.j == 0 ? x.w - 1 : at.j - 1, at.j, at.j + 1 == x.w ? 0 : at.j + 1};
  std::array<int64_t, 9> indices{};
  for (int slot = 0; slot < 9; ++slot)
    indices[slot] = x.index(at.n, at.c, rows[slot / 3], columns[slot % 3]);
  return indices;
}

template <class Loops, class T>
void run_plain(const Blur&, const Call& call) {
  const T* x = call.input<T>(0);
  const auto y = call.output_planes<T>();
  Loops::for_each(
      call, y,
      [=] CONVOY_DEVICE(Site at) {
        const auto around = neighbours(y, at);
        Compute<T> sum = 0;
        for (int slot = 0; slot < 9; ++slot)
          sum += (slot / 3 == 1 ? 2 : 1) * (slot % 3 == 1 ? 2 : 1) * x[around[slot]];
        y.store(at, sum / 16);
      },
      9);
}

/// The median is the value that four others come before in a stable sort. NaN takes its place.
template <class Loops, class T>
void run_plain(const Median&, const Call& call) {
  const T* x = call.input<T>(0);
  const auto y = call.output_planes<T>();
  auto* slots = call.output<uint8_t>(1);
  Loops::for_each(
      call, y,
      [=] CONVOY_DEVICE(Site at) {
        const auto around = neighbours(y, at);
        std::array<Compute<T>, 9> values{};
        for (int slot = 0; slot < 9; ++slot) values[slot] = x[around[slot]];
        Compute<T> median = 0;
        for (int slot = 0; slot < 9; ++slot) {
          int earlier = 0;
          for (int other = 0; other < 9; ++other) {
            earlier += other < slot ? values[other] <= values[slot] : values[other] < values[slot];
          }
          if (!std::isnan(median) && (earlier == 4 || std::isnan(values[slot]))) {
            median = values[slot];
            slots[at.index] = slot;
          }
        }
        y.store(at, median);
      },
      81);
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
