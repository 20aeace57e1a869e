// Convolution by its definition: for float64, and for whatever the vendors' libraries decline.
#pragma once

#include "kernels/call.hpp"
#include "ops/conv.hpp"

namespace convoy::detail {

template <class Loops, class T>
void run_plain(const Conv2d& op, const Call& call) {
  const Window window = op.window;
  const auto x = call.input_planes<T>(0);
  const auto w = call.input_planes<T>(1);
  const auto y = call.output_planes<T>();
  const int64_t filters_in_group = w.n / op.groups;
  Loops::for_each(
      call, y,
      [=] CONVOY_DEVICE(Site at) {
        const int64_t first_channel = at.c / filters_in_group * w.c;
        double sum = 0;
        for (int64_t u = 0; u < w.h; ++u) {
          for (int64_t v = 0; v < w.w; ++v) {
            const int64_t i = window.source(0, at.i, u);
            const int64_t j = window.source(1, at.j, v);
            if (!x.covers(i, j)) continue;
            for (int64_t c = 0; c < w.c; ++c) {
              sum += double{x(at.n, first_channel + c, i, j)} * w(at.c, c, u, v);
            }
          }
        }
        y.store(at, sum);
      },
      w.c * w.h * w.w);
}

template <class Loops, class T>
void run_plain(const Conv2dInputGrad& op, const Call& call) {
  const Window window = op.window;
  const auto dy = call.input_planes<T>(0);
  const auto w = call.input_planes<T>(1);
  const auto dx = call.output_planes<T>();
  const int64_t filters_in_group = w.n / op.groups;
  Loops::for_each(
      call, dx,
      [=] CONVOY_DEVICE(Site at) {
        const int64_t first_filter = at.c / w.c * filters_in_group;
        const int64_t channel = at.c % w.c;
        double sum = 0;
        for (int64_t u = 0; u < w.h; ++u) {
          const int64_t i = window.place(0, at.i, u, dy.h);
          for (int64_t v = 0; v < w.w && i >= 0; ++v) {
            const int64_t j = window.place(1, at.j, v, dy.w);
            for (int64_t k = first_filter; k < first_filter + filters_in_group && j >= 0; ++k) {
              sum += double{dy(at.n, k, i, j)} * w(k, channel, u, v);
            }
          }
        }
        dx.store(at, sum);
      },
      filters_in_group * w.h * w.w);
}

template <class Loops, class T>
void run_plain(const Conv2dWeightGrad& op, const Call& call) {
  const Window window = op.window;
  const auto dy = call.input_planes<T>(0);
  const auto x = call.input_planes<T>(1);
  const auto dw = call.output_planes<T>();
  const int64_t filters_in_group = dw.n / op.groups;
  Loops::template reduce<double>(
      call, dw.size(), dy.n * dy.h,
      [=] CONVOY_DEVICE(int64_t weight, int64_t row) {
        const Site tap = dw.site(weight);
        const int64_t channel = tap.n / filters_in_group * dw.c + tap.c;
        const int64_t n = row / dy.h;
        const int64_t p = row % dy.h;
        const int64_t i = window.source(0, p, tap.i);
        double sum = 0;
        for (int64_t q = 0; q < dy.w; ++q) {
          const int64_t j = window.source(1, q, tap.j);
          if (x.covers(i, j)) sum += double{dy(n, tap.n, p, q)} * x(n, channel, i, j);
        }
        return sum;
      },
      [=] CONVOY_DEVICE(int64_t weight, double sum) { dw.data[weight] = convert<T>(sum); });
}

}  // namespace convoy::detail
