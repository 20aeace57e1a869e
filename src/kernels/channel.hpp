#pragma once

#include <cmath>
#include <limits>

#include "kernels/call.hpp"
#include "ops/channel.hpp"
#include "ops/pooling.hpp"

namespace convoy::detail {

/// y[o] = x[o mod C], for a run of y.
template <class T, int Width>
CONVOY_HOST_DEVICE auto tiled_run(const Planes<const T>& x, const ChannelRun<Width>& at) {
  const T* pixel = x.data + x.index(at.n, 0, at.i, at.j);
  if (x.c % Width == 0) return read_run<Width>(pixel + at.c % x.c);
  auto run = x.zeros(at);
  CONVOY_UNROLL
  for (int k = 0; k < Width; ++k) run.values[k] = pixel[(at.c + k) % x.c];
  return run;
}

/// Calls `visit(k, value)` for each member of the group of each of the run's channels.
template <class T, int Width, class Visit>
CONVOY_HOST_DEVICE void for_each_member(const Planes<const T>& x, int64_t groups,
                                        const ChannelRun<Width>& at, const Visit& visit) {
  const T* pixel = x.data + x.index(at.n, 0, at.i, at.j);
  if (x.c % Width == 0) {
    for (int64_t c = at.c; c < x.c; c += groups) {
      const auto run = read_run<Width>(pixel + c);
      CONVOY_UNROLL
      for (int k = 0; k < Width; ++k) visit(k, run.values[k]);
    }
    return;
  }
  CONVOY_UNROLL
  for (int k = 0; k < Width; ++k) {
    for (int64_t c = at.c + k; c < x.c; c += groups) visit(k, Compute<T>(pixel[c]));
  }
}

template <class Loops, class T>
void run_plain(const TileChannels&, const Call& call) {
  const auto x = call.input_planes<T>(0);
  Loops::fill(call, call.output_planes<T>(),
              [=] CONVOY_DEVICE(auto at) { return tiled_run(x, at); });
}

template <class Loops, class T>
void run_plain(const FoldChannels&, const Call& call) {
  const auto x = call.input_planes<T>(0);
  const auto y = call.output_planes<T>();
  Loops::fill(call, y, [=] CONVOY_DEVICE(auto at) {
    auto sums = x.zeros(at);
    for_each_member(x, y.c, at, [&](int k, Compute<T> value) { sums.values[k] += value; });
    return sums;
  });
}

template <class Loops, class T>
void run_plain(const Maxout&, const Call& call) {
  const auto x = call.input_planes<T>(0);
  const auto y = call.output_planes<T>();
  Loops::fill(call, y, [=] CONVOY_DEVICE(auto at) {
    auto best = x.zeros(at);
    for (auto& value : best.values) value = -std::numeric_limits<Compute<T>>::infinity();
    for_each_member(x, y.c, at, [&](int k, Compute<T> value) {
      if (beats(value, best.values[k])) best.values[k] = value;
    });
    return best;
  });
}

/// A thread owns a run of groups in one pixel.
template <class Loops, class T, int Width>
void share_among_maxima(const Call& call) {
  const auto x = call.input_planes<T>(0), y = call.input_planes<T>(1);
  const T* dy = call.input<T>(2);
  T* dx = call.output<T>();
  Loops::for_each(call, Extents{y.n, y.c / Width, y.h, y.w}, [=] CONVOY_DEVICE(Site site) {
    const ChannelRun<Width> at{{site.n, site.c * Width, site.i, site.j, site.index * Width}};
    const auto best = read_run<Width>(y.data + at.index).values;
    auto shares = read_run<Width>(dy + at.index).values, winners = x.zeros(at).values;
    for_each_member(x, y.c, at,
                    [&](int k, Compute<T> value) { winners[k] += value == best[k] ? 1 : 0; });
    for (int k = 0; k < Width; ++k) shares[k] /= winners[k];
    const int64_t pixel = x.index(at.n, 0, at.i, at.j);
    for (int64_t c = at.c; c < x.c; c += y.c) {
      auto run = read_run<Width>(x.data + pixel + c);
      // A product, so that a NaN, which has no winner, reaches the gradient.
      for (int k = 0; k < Width; ++k)
        run.values[k] = (run.values[k] == best[k] ? 1 : 0) * shares[k];
      write_run<Width>(dx + pixel + c, run);
    }
  });
}

template <class Loops, class T>
void run_plain(const MaxoutGrad&, const Call& call) {
  const bool has_runs = call.input_types[0].dim(1) % 8 == 0 && call.input_types[1].dim(1) % 8 == 0;
  has_runs ? share_among_maxima<Loops, T, 8>(call) : share_among_maxima<Loops, T, 1>(call);
}

template <class Loops, class T>
void run_plain(const ChannelDiff&, const Call& call) {
  const TensorType& y = call.output_types[0];
  const Dims strides = call.input_types[0].strides();
  const T* x = call.input<T>(0);
  Loops::map(
      call, walk_stored(y.shape, strides, strides), call.output<T>(),
      [] CONVOY_DEVICE(Compute<T> a, Compute<T> b) { return a - b; }, x, x + y.dim(1) * strides[1]);
}

template <class Loops, class T>
void run_plain(const Coordinates&, const Call& call) {
  using A = Compute<T>;
  const auto y = call.output_planes<T>();
  Loops::for_each(call, y, [=] CONVOY_DEVICE(Site at) {
    const A along = at.c % 2 == 0 ? A(at.j) / A(y.w) : A(at.i) / A(y.h);
    y.store(at, at.c < 2 ? along : 1 - std::fabs(2 * along - 1));
  });
}

}  // namespace convoy::detail
