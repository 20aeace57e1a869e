#pragma once

#include "kernels/call.hpp"
#include "ops/local.hpp"
#include "ops/window.hpp"

namespace convoy::detail {

/// The weights [H, W, K, R, S, C]. Read as channels-last, they are the filters [HWK, C, R, S].
struct LocalFilters : Extents {
  int64_t width, filters;

  explicit LocalFilters(const TensorType& type)
      : Extents{type.dim(0) * type.dim(1) * type.dim(2), type.dim(5), type.dim(3), type.dim(4)},
        width(type.dim(1)),
        filters(type.dim(2)) {}

  [[nodiscard]] CONVOY_HOST_DEVICE int64_t filter(int64_t i, int64_t j, int64_t k) const {
    return (i * width + j) * filters + k;
  }
};

template <class Loops, class T>
void run_plain(const LocallyConnected&, const Call& call) {
  const auto x = call.input_planes<T>(0);
  const T* weights = call.input<T>(1);
  const LocalFilters w(call.input_types[1]);
  const auto y = call.output_planes<T>();
  Loops::for_each(
      call, y,
      [=] CONVOY_DEVICE(Site at) {
        const T* weight = weights + w.index(w.filter(at.i, at.j, at.c), 0, 0, 0);
        double sum = 0;
        for (int64_t u = 0; u < w.h; ++u) {
          for (int64_t v = 0; v < w.w; ++v) {
            const int64_t i = wrapped(at.i + u - w.h / 2, x.h);
            const int64_t j = wrapped(at.j + v - w.w / 2, x.w);
            for (int64_t c = 0; c < x.c; ++c) sum += double{x(at.n, c, i, j)} * *weight++;
          }
        }
        y.store(at, sum);
      },
      w.c * w.h * w.w);
}

template <class Loops, class T>
void run_plain(const LocalInputGrad&, const Call& call) {
  const auto dy = call.input_planes<T>(0);
  const T* weights = call.input<T>(1);
  const LocalFilters w(call.input_types[1]);
  const auto dx = call.output_planes<T>();
  Loops::for_each(
      call, dx,
      [=] CONVOY_DEVICE(Site at) {
        double sum = 0;
        for (int64_t u = 0; u < w.h; ++u) {
          for (int64_t v = 0; v < w.w; ++v) {
            const int64_t i = wrapped(at.i - u + w.h / 2, dy.h);
            const int64_t j = wrapped(at.j - v + w.w / 2, dy.w);
            for (int64_t k = 0; k < dy.c; ++k) {
              sum += double{dy(at.n, k, i, j)} * weights[w.index(w.filter(i, j, k), at.c, u, v)];
            }
          }
        }
        dx.store(at, sum);
      },
      dy.c * w.h * w.w);
}

template <class Loops, class T>
void run_plain(const LocalWeightGrad&, const Call& call) {
  const auto dy = call.input_planes<T>(0);
  const auto x = call.input_planes<T>(1);
  const LocalFilters w(call.output_types[0]);
  T* dw = call.output<T>();
  Loops::for_each(
      call, w,
      [=] CONVOY_DEVICE(Site tap) {
        // Filters are numbered as the elements of one sample of dy are stored.
        const Site out = dy.site(tap.n);
        const int64_t i = wrapped(out.i + tap.i - w.h / 2, x.h);
        const int64_t j = wrapped(out.j + tap.j - w.w / 2, x.w);
        double sum = 0;
        for (int64_t n = 0; n < x.n; ++n)
          sum += double{dy(n, out.c, out.i, out.j)} * x(n, tap.c, i, j);
        dw[tap.index] = convert<T>(sum);
      },
      x.n + 1);
}

}  // namespace convoy::detail
