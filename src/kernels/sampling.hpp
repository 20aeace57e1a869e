#pragma once

#include <algorithm>

#include "graph/pixel.hpp"
#include "kernels/call.hpp"
#include "ops/sampling.hpp"

namespace convoy::detail {

template <class Loops>
void run_plain(const SampleOrder& op, const Call& call) {
  const auto* clock = call.input<int64_t>(0);
  auto* indices = call.output<int64_t>();
  Loops::for_each(call, op.batch,
                  [=] CONVOY_DEVICE(int64_t k) { indices[k] = op.index_at(clock, k); });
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
void take_patches(const TakePatches& op, const Call& call) {
  const T* pixels = call.input<T>(0);
  const auto* catalogue = call.input<int64_t>(1);
  const auto* indices = call.input<int64_t>(2);
  const auto* clock = call.input<int64_t>(3);
  const int64_t pictures = call.input_types[1].dim(0);
  const auto y = call.output_planes<T>();
  Fault* fault = call.fault;
  const auto copy_pixel = [=] CONVOY_DEVICE(Site at) {
    const int64_t picture = indices[at.n / op.per_index];
    if (picture < 0 || picture >= pictures) {
      *fault = Fault::index_out_of_range;
      return;
    }
    const int64_t* entry = catalogue + 3 * picture;
    const Size2 corner = op.corner(clock, at.n, {entry[1], entry[2]});
    const int64_t i = std::min(corner[0] + at.i, entry[1] - 1);
    const int64_t j = std::min(corner[1] + at.j, entry[2] - 1);
    const T* pixel = pixels + (entry[0] + i * entry[2] + j) * y.c;
    for (int64_t c = 0; c < y.c; ++c) y.data[at.index * y.c + c] = pixel[c];
  };
  Loops::for_each(call, Extents{y.n, 1, y.h, y.w}, copy_pixel, 32);
}

template <class Loops>
void run_plain(const TakePatches& op, const Call& call) {
  visit_width(call.input_types[0].dtype,
              [&]<class T>(std::type_identity<T>) { take_patches<Loops, T>(op, call); });
}

template <class Loops, class T, class Pixel>
void normalize_pixels(const Call& call) {
  using A = Compute<T>;
  const auto* pixels = call.input<Pixel>(0);
  const T* mean = call.input<T>(1);
  const T* deviation = call.input<T>(2);
  const auto y = call.output_planes<T>();
  const A white = white_of<Pixel>;
  Loops::for_each(call, y, [=] CONVOY_DEVICE(Site at) {
    y.store(at, (A(pixels[at.index]) / white - mean[at.c]) / deviation[at.c]);
  });
}

template <class Loops, class T>
void run_plain(const NormalizePixels&, const Call& call) {
  visit_depth(call.input_types[0].dtype, [&]<class Pixel>(std::type_identity<Pixel>) {
    normalize_pixels<Loops, T, Pixel>(call);
  });
}

}  // namespace convoy::detail
