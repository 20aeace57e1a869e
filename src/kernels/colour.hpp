// A thread owns a few pixels, whose channels fill whole runs.
#pragma once

#include "kernels/call.hpp"
#include "ops/colour.hpp"

namespace convoy::detail {

/// Converts `Count` pixels or, with `Backward`, gives their gradient.
template <class Formula, bool Backward, int Count, class T>
CONVOY_HOST_DEVICE void convert_colours(const T* x, const T* dy, T* y) {
  using A = Compute<T>;
  std::array<RunValues<A, Count>, 3> given, upstream, results;
  CONVOY_UNROLL
  for (int i = 0; i < 3; ++i) {
    given[i] = read_run<Count>(x + i * Count);
    if (Backward) upstream[i] = read_run<Count>(dy + i * Count);
  }
  CONVOY_UNROLL
  for (int pixel = 0; pixel < Count; ++pixel) {
    const auto at = [&](auto& runs, int c) -> A& {
      return runs[(3 * pixel + c) / Count].values[(3 * pixel + c) % Count];
    };
    const auto converted =
        Formula::template convert<A>({at(given, 0), at(given, 1), at(given, 2)},
                                     {at(upstream, 0), at(upstream, 1), at(upstream, 2)});
    CONVOY_UNROLL
    for (int c = 0; c < 3; ++c) at(results, c) = Backward ? converted.dx[c] : converted.y[c];
  }
  CONVOY_UNROLL
  for (int i = 0; i < 3; ++i) write_run<Count>(y + i * Count, results[i]);
}

template <class Loops, class T, class Formula, bool Backward>
void convert_all_colours(const Call& call) {
  constexpr int count = 4;
  const T* x = call.input<T>(0);
  const T* dy = call.input<T>(Backward ? 1 : 0);
  T* y = call.output<T>();
  const int64_t pixels = call.output_types[0].size() / 3;
  Loops::for_each(call, ceil_div(pixels, count), [=] CONVOY_DEVICE(int64_t group) {
    int64_t at = group * 3 * count;
    if (count * (group + 1) <= pixels)
      return convert_colours<Formula, Backward, count>(x + at, dy + at, y + at);
    for (; at < 3 * pixels; at += 3) convert_colours<Formula, Backward, 1>(x + at, dy + at, y + at);
  });
}

template <class Loops, class T, class Formula>
void run_plain(const ColourMap<Formula>&, const Call& call) {
  convert_all_colours<Loops, T, Formula, false>(call);
}

template <class Loops, class T, class Formula>
void run_plain(const ColourGrad<Formula>&, const Call& call) {
  convert_all_colours<Loops, T, Formula, true>(call);
}

}  // namespace convoy::detail
