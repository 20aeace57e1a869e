#pragma once

#include <cmath>
#include <limits>

#include "kernels/call.hpp"
#include "ops/channel.hpp"
#include "ops/pooling.hpp"

namespace convoy::detail {

template <class Loops, class T>
void run_plain(const TileChannels&, const Call& call) {
  const auto x = call.input_planes<T>(0);
  const auto y = call.output_planes<T>();
  Loops::for_each(call, y,
                  [=] CONVOY_DEVICE(Site at) { y.store(at, x(at.n, at.c % x.c, at.i, at.j)); });
}

template <class Loops, class T>
void run_plain(const FoldChannels&, const Call& call) {
  const auto x = call.input_planes<T>(0);
  const auto y = call.output_planes<T>();
  Loops::for_each(call, y, [=] CONVOY_DEVICE(Site at) {
    double sum = 0;
    for (int64_t c = at.c; c < x.c; c += y.c) sum += x(at.n, c, at.i, at.j);
    y.store(at, sum);
  });
}

template <class Loops, class T>
void run_plain(const Maxout&, const Call& call) {
  const auto x = call.input_planes<T>(0);
  const auto y = call.output_planes<T>();
  Loops::for_each(call, y, [=] CONVOY_DEVICE(Site at) {
    auto best = -std::numeric_limits<Compute<T>>::infinity();
    for (int64_t c = at.c; c < x.c; c += y.c) {
      if (const auto value = x(at.n, c, at.i, at.j); beats(value, best)) best = value;
    }
    y.store(at, best);
  });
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
