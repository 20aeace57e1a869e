// A thread owns one pixel.
#pragma once

#include "kernels/call.hpp"
#include "ops/colour.hpp"

namespace convoy::detail {

/// A pixel, with derivatives taken along one of its channels.
template <class T>
CONVOY_HOST_DEVICE Colour<Compute<T>> load_colour(const T* pixel, int varied) {
  Colour<Compute<T>> colour{};
  CONVOY_UNROLL
  for (int c = 0; c < 3; ++c) colour[c] = {pixel[c], Compute<T>(c == varied)};
  return colour;
}

template <class Loops, class T, class Formula>
void run_plain(const ColourMap<Formula>&, const Call& call) {
  const T* x = call.input<T>(0);
  T* y = call.output<T>();
  Loops::for_each(call, call.output_types[0].size() / 3, [=] CONVOY_DEVICE(int64_t pixel) {
    const auto converted = Formula::convert(load_colour(x + 3 * pixel, 0));
    CONVOY_UNROLL
    for (int c = 0; c < 3; ++c) y[3 * pixel + c] = T(converted[c].value);
  });
}

template <class Loops, class T, class Formula>
void run_plain(const ColourGrad<Formula>&, const Call& call) {
  const T* x = call.input<T>(0);
  const T* dy = call.input<T>(1);
  T* dx = call.output<T>();
  Loops::for_each(call, call.output_types[0].size() / 3, [=] CONVOY_DEVICE(int64_t pixel) {
    CONVOY_UNROLL
    for (int varied = 0; varied < 3; ++varied) {
      const auto converted = Formula::convert(load_colour(x + 3 * pixel, varied));
      Compute<T> sum = 0;
      CONVOY_UNROLL
      for (int c = 0; c < 3; ++c) sum += dy[3 * pixel + c] * converted[c].derivative;
      dx[3 * pixel + varied] = T(sum);
    }
  });
}

}  // namespace convoy::detail
