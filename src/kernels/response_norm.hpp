#pragma once

#include <cmath>

#include "kernels/call.hpp"
#include "ops/response_norm.hpp"

namespace convoy::detail {

/// A tensor as one row of channels for each pixel, which is cheaper to walk than four axes.
inline Extents pixel_rows(const TensorType& type) {
  return {type.size() / type.dim(1), type.dim(1), 1, 1};
}

/// D for channel c of a pixel, in partitions of `width` channels.
template <class T>
CONVOY_HOST_DEVICE Compute<T> denominator_at(const ResponseWindow& op, const T* pixel, int64_t c,
                                             int64_t width) {
  using A = Compute<T>;
  const Range window = op.around(c, width);
  A squares = 0;
  for (int64_t k = window.begin; k < window.end; ++k) squares += A(pixel[k]) * A(pixel[k]);
  return A(op.kappa) + A(op.alpha) * squares;
}

template <class Loops, class T>
void run_plain(const ResponseNorm& op, const Call& call) {
  using A = Compute<T>;
  const T* x = call.input<T>(0);
  T* y = call.output<T>(0);
  const Extents rows = pixel_rows(call.input_types[0]);
  const int64_t width = rows.c / op.partitions;
  Loops::for_each(
      call, rows,
      [=] CONVOY_DEVICE(Site at) {
        const A denominator = denominator_at(op, x + at.n * rows.c, at.c, width);
        y[at.index] = T(x[at.index] * std::pow(denominator, A(-op.beta)));
      },
      32);
}

/// dx[c] = dy[c] D[c]^-beta - 2 alpha beta x[c] sum(dy[k] y[k] / D[k]), over the window of c.
template <class Loops, class T>
void run_plain(const ResponseNormGrad& op, const Call& call) {
  using A = Compute<T>;
  const T* x = call.input<T>(0);
  const T* dy = call.input<T>(1);
  const T* y = call.input<T>(2);
  T* dx = call.output<T>();
  const Extents rows = pixel_rows(call.input_types[0]);
  const int64_t width = rows.c / op.partitions;
  Loops::for_each(
      call, rows,
      [=] CONVOY_DEVICE(Site at) {
        const int64_t pixel = at.n * rows.c;
        const auto denominator = [&](int64_t c) { return denominator_at(op, x + pixel, c, width); };
        const Range window = op.around(at.c, width);
        A shared = 0;
        for (int64_t c = window.begin; c < window.end; ++c)
          shared += A(dy[pixel + c]) * A(y[pixel + c]) / denominator(c);
        dx[at.index] = T(dy[at.index] * std::pow(denominator(at.c), A(-op.beta)) -
                         A(2 * op.alpha * op.beta) * x[at.index] * shared);
      },
      32);
}

}  // namespace convoy::detail
