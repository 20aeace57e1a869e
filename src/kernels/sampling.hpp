#pragma once

#include <algorithm>
#include <limits>

#include "graph/philox.hpp"
#include "kernels/call.hpp"
#include "ops/sampling.hpp"

namespace convoy::detail {

template <class Loops>
void run_plain(const SampleOrder& op, const Call& call) {
  const auto* clock = call.input<int64_t>(0);
  auto* indices = call.output<int64_t>();
  const int64_t batches = op.samples / op.batch;
  Loops::for_each(call, op.batch, [=] CONVOY_DEVICE(int64_t k) {
    Draws of_epoch = Draws::at(clock, op.stream);
    of_epoch.step /= batches;
    indices[k] = permuted(clock[1] % batches * op.batch + k, op.samples, of_epoch.words(0));
  });
}

template <class Loops, class T>
void take_rows(const Call& call) {
  const T* x = call.input<T>(0);
  const auto* indices = call.input<int64_t>(1);
  const int64_t rows = call.input_types[0].dim(0);
  const int64_t taken = call.input_types[1].size();
  const Planes<T> y{{taken, call.output_types[0].size() / taken, 1, 1}, call.output<T>()};
  Fault* fault = call.fault;
  Loops::for_each(call, y, [=] CONVOY_DEVICE(Site at) {
    const int64_t row = indices[at.n];
    const bool exists = row >= 0 && row < rows;
    if (!exists) *fault = Fault::index_out_of_range;
    y.data[at.index] = exists ? x[row * y.c + at.c] : T{};
  });
}

template <class Loops>
void run_plain(const TakeRows&, const Call& call) {
  visit_width(call.input_types[0].dtype,
              [&]<class T>(std::type_identity<T>) { take_rows<Loops, T>(call); });
}

template <class Loops, class T>
void shift_and_flip(const ShiftAndFlip& op, const Call& call) {
  const auto x = call.input_planes<T>(0);
  const auto* clock = call.input<int64_t>(1);
  const auto y = call.output_planes<T>();
  Loops::for_each(
      call, y,
      [=] CONVOY_DEVICE(Site at) {
        const Words draw = Draws::at(clock, op.stream).words(at.n);
        const int64_t column = op.flip && draw[2] % 2 == 1 ? x.w - 1 - at.j : at.j;
        const int64_t i = at.i + below(draw[0], 2 * op.shift + 1) - op.shift;
        const int64_t j = column + below(draw[1], 2 * op.shift + 1) - op.shift;
        y.store(at, x(at.n, at.c, std::clamp<int64_t>(i, 0, x.h - 1),
                      std::clamp<int64_t>(j, 0, x.w - 1)));
      },
      16);
}

template <class Loops>
void run_plain(const ShiftAndFlip& op, const Call& call) {
  visit_width(call.input_types[0].dtype,
              [&]<class T>(std::type_identity<T>) { shift_and_flip<Loops, T>(op, call); });
}

template <class Loops, class T, class Pixel>
void normalize_pixels(const Call& call) {
  using A = Compute<T>;
  const auto* pixels = call.input<Pixel>(0);
  const T* mean = call.input<T>(1);
  const T* deviation = call.input<T>(2);
  const auto y = call.output_planes<T>();
  const A white = std::numeric_limits<Pixel>::max();
  Loops::for_each(call, y, [=] CONVOY_DEVICE(Site at) {
    y.store(at, (A(pixels[at.index]) / white - mean[at.c]) / deviation[at.c]);
  });
}

template <class Loops, class T>
void run_plain(const NormalizePixels&, const Call& call) {
  if (call.input_types[0].dtype == DType::u8) return normalize_pixels<Loops, T, uint8_t>(call);
  normalize_pixels<Loops, T, uint16_t>(call);
}

}  // namespace convoy::detail
