#pragma once

#include <cmath>

#include "kernels/call.hpp"
#include "ops/response_norm.hpp"

namespace convoy::detail {

/// A tensor as one row of channels for each pixel, which is cheaper to walk than four axes.
inline Extents pixel_rows(const TensorType& type) {
  return {type.size() / type.dim(1), type.dim(1), 1, 1};
}

template <class Loops, class T>
void run_plain(const ResponseNorm& op, const Call& call) {
  using A = Compute<T>;
  const T* x = call.input<T>(0);
  T* y = call.output<T>(0);
  A* denominators = call.output<A>(1);
  const Extents rows = pixel_rows(call.input_types[0]);
  const int64_t width = rows.c / op.partitions;
  Loops::for_each(
      call, rows,
      [=] CONVOY_DEVICE(Site at) {
        const T* pixel = x + at.n * rows.c;
        const Range window = op.around(at.c, width);
        A squares = 0;
        for (int64_t k = window.begin; k < window.end; ++k) squares += A(pixel[k]) * A(pixel[k]);
        const A denominator = A(op.kappa) + A(op.alpha) * squares;
        denominators[at.index] = denominator;
        y[at.index] = T(pixel[at.c] * std::pow(denominator, A(-op.beta)));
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
  const A* denominators = call.input<A>(3);
  T* dx = call.output<T>();
  const Extents rows = pixel_rows(call.input_types[0]);
  const int64_t width = rows.c / op.partitions;
  Loops::for_each(
      call, rows,
      [=] CONVOY_DEVICE(Site at) {
        const int64_t pixel = at.n * rows.c;
        const Range window = op.around(at.c, width);
        A shared = 0;
        for (int64_t k = pixel + window.begin; k < pixel + window.end; ++k)
          shared += A(dy[k]) * A(y[k]) / denominators[k];
        dx[at.index] = T(dy[at.index] * std::pow(denominators[at.index], A(-op.beta)) -
                         A(2 * op.alpha * op.beta) * x[at.index] * shared);
      },
      32);
}

}  // namespace convoy::detail
