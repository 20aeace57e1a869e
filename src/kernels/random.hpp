#pragma once

#include "graph/philox.hpp"
#include "kernels/call.hpp"
#include "ops/random.hpp"

namespace convoy::detail {

/// Goes through the result with each element's row-major index.
inline Walk<1> walk_numbered(const Call& call) {
  const Shape& shape = call.output_types[0].shape;
  return walk_stored(shape, row_major_strides(shape));
}

template <class Loops, class T>
void fill_at_random(const RandomFill& op, const Call& call) {
  using Real = std::conditional_t<std::is_same_v<T, double>, double, float>;
  const auto* clock = call.input<int64_t>(0);
  T* y = call.output<T>();
  const int64_t stream = op.stream;
  const int64_t first = op.first;
  const auto limit = static_cast<uint64_t>(op.limit);
  Loops::for_each(call, walk_numbered(call), [=] CONVOY_DEVICE(int64_t i, Walk<1>::Offsets number) {
    const Words words = Draws::at(clock, stream).words(first + number[0]);
    y[i] = std::is_integral_v<T> ? convert<T>((uint64_t{words[0]} << 32 | words[1]) % limit)
                                 : convert<T>(standard_normal<Real>(words));
  });
}

template <class Loops>
void run_plain(const RandomFill& op, const Call& call) {
  if (op.dtype == DType::f32) return fill_at_random<Loops, float>(op, call);
  if (op.dtype == DType::f64) return fill_at_random<Loops, double>(op, call);
  if (op.dtype == DType::bf16) return fill_at_random<Loops, BFloat16>(op, call);
  fill_at_random<Loops, int64_t>(op, call);
}

template <class Loops, class T>
void fill_by_place(const PlacedNoise& op, const Call& call) {
  using Real = std::conditional_t<std::is_same_v<T, double>, double, float>;
  const auto* places = call.input<int64_t>(0);
  T* y = call.output<T>();
  const int64_t channels = op.channels, height = op.size[0], width = op.size[1];
  const int64_t up_y = op.up[0], up_x = op.up[1], down_y = op.down[0], down_x = op.down[1];
  const int64_t stream = op.stream;
  Loops::for_each(call, call.output_types[0].size(), [=] CONVOY_DEVICE(int64_t i) {
    const int64_t row = i / (width * channels);
    const int64_t* place = places + 3 * (row / height);
    const std::array<int64_t, 2> clock{place[0], place[1] * up_y / down_y + row % height};
    const int64_t in_row = place[2] * up_x / down_x * channels + i % (width * channels);
    y[i] = convert<T>(standard_normal<Real>(Draws::at(clock.data(), stream).words(in_row)));
  });
}

template <class Loops>
void run_plain(const PlacedNoise& op, const Call& call) {
  if (op.dtype == DType::f32) return fill_by_place<Loops, float>(op, call);
  if (op.dtype == DType::f64) return fill_by_place<Loops, double>(op, call);
  fill_by_place<Loops, BFloat16>(op, call);
}

/// Jöhnk's method, which accepts at least half of its tries. Logarithms keep small powers apart.
template <class Loops>
void run_plain(const RandomShare& op, const Call& call) {
  const auto* clock = call.input<int64_t>(0);
  auto* share = call.output<float>();
  Loops::for_each(call, 1, [=] CONVOY_DEVICE(int64_t) {
    for (uint64_t attempt = 0;; ++attempt) {
      const Words draw = Draws::at(clock, op.stream).words(attempt);
      const double own = std::log(double{unit_interval(draw[0])});
      const double other = std::log(double{unit_interval(draw[1])});
      *share = static_cast<float>(1 / (1 + std::exp((other - own) / op.alpha)));
      if (std::exp(own / op.alpha) + std::exp(other / op.alpha) <= 1) return;
    }
  });
}

template <class Loops, class T>
void run_plain(const RandomMask& op, const Call& call) {
  const T* x = call.input<T>(0);
  const auto* clock = call.input<int64_t>(1);
  T* y = call.output<T>();
  const auto gain = Compute<T>(1 / (1 - op.probability));
  const auto threshold = static_cast<uint32_t>(op.probability * 0x1p32);
  const int64_t stream = op.stream;
  const int64_t first = op.first;
  const int64_t size = call.output_types[0].size();
  // Each draw serves four elements in their stored order. Some of the first may be another rank's.
  constexpr int width = 8;
  const int64_t runs = first % 4 == 0 ? size / width : 0;
  Loops::for_each(call, runs, [=] CONVOY_DEVICE(int64_t k) {
    auto run = read_run<width>(x + width * k);
    CONVOY_UNROLL
    for (int j = 0; j < width; j += 4) {
      const Words words = Draws::at(clock, stream).words((first + width * k + j) >> 2);
      CONVOY_UNROLL
      for (int n = 0; n < 4; ++n) run.values[j + n] *= words[n] < threshold ? 0 : gain;
    }
    write_run<width>(y + width * k, run);
  });
  if (size == width * runs) return;
  Loops::for_each(call, size - width * runs, [=] CONVOY_DEVICE(int64_t k) {
    const int64_t i = width * runs + k;
    const Words words = Draws::at(clock, stream).words((first + i) / 4);
    y[i] = T(x[i] * (words[(first + i) % 4] < threshold ? 0 : gain));
  });
}

/// How far into `from` a window of `to` starts; negative when `to` is the larger.
CONVOY_HOST_DEVICE inline int64_t window_offset(uint32_t word, int64_t from, int64_t to) {
  return from >= to ? below(word, from - to + 1) : -below(word, to - from + 1);
}

template <class Loops, class T>
void run_plain(const RandomWindow& op, const Call& call) {
  const auto x = call.input_planes<T>(0);
  const auto* clock = call.input<int64_t>(1);
  const auto y = call.output_planes<T>();
  Loops::fill(
      call, y,
      [=] CONVOY_DEVICE(auto at) {
        const Words words = Draws::at(clock, op.stream).words(0);
        const int64_t i = at.i + window_offset(words[0], x.h, y.h);
        const int64_t j = at.j + window_offset(words[1], x.w, y.w);
        return x.covers(i, j) ? x(at, i, j) : x.zeros(at);
      },
      16);
}

}  // namespace convoy::detail
