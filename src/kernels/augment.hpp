#pragma once

#include <algorithm>
#include <cmath>

#include "graph/philox.hpp"
#include "graph/pixel.hpp"
#include "kernels/call.hpp"
#include "ops/augment.hpp"

namespace convoy::detail {

/// In a loop over these, a pixel's channels share the cost of its draw.
inline Extents pixels_of(const Extents& planes) { return {planes.n, 1, planes.h, planes.w}; }
inline constexpr int64_t cost_of_a_draw = 32;

template <class Loops, class T>
void shift_and_flip(const ShiftAndFlip& op, const Call& call) {
  const auto x = call.input_planes<T>(0);
  const auto* clock = call.input<int64_t>(1);
  const auto y = call.output_planes<T>();
  Loops::for_each(
      call, y,
      [=] CONVOY_DEVICE(Site at) {
        const Words draw = Draws::at(clock, op.stream).words(op.first + at.n);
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

/// Two neighbouring pixels along one axis, and the share of the second.
struct Blend {
  int64_t first, second;
  double share;

  /// For pixel `place` of `extent`, when a part of that length is enlarged to the whole.
  CONVOY_HOST_DEVICE static Blend of(int64_t place, int64_t extent, double part, uint32_t offset,
                                     bool nearest) {
    const double start = unit_interval(offset) * (1 - part) * extent;
    const double centre = std::clamp(start + (place + 0.5) * part - 0.5, 0.0, extent - 1.0);
    const auto first = static_cast<int64_t>(nearest ? std::round(centre) : centre);
    return {first, std::min(first + 1, extent - 1), nearest ? 0 : centre - first};
  }
};

template <class Loops, class Pixel>
void resized_crop(const ResizedCrop& op, const Call& call) {
  const auto x = call.input_planes<Pixel>(0);
  const auto* clock = call.input<int64_t>(1);
  auto* y = call.output<Pixel>();
  const auto blend_pixel = [=] CONVOY_DEVICE(Site at) {
    const Words draw = Draws::at(clock, op.stream).words(op.first + at.n);
    const double area = op.least_area + (1 - op.least_area) * unit_interval(draw[0]);
    const double stretch = 1 + std::fabs(2.0 * unit_interval(draw[1]) - 1) / 3;
    const double shape = draw[1] >> 31 == 1 ? stretch : 1 / stretch;
    const Blend row =
        Blend::of(at.i, x.h, std::min(std::sqrt(area / shape), 1.0), draw[2], op.nearest);
    const Blend column =
        Blend::of(at.j, x.w, std::min(std::sqrt(area * shape), 1.0), draw[3], op.nearest);
    for (int64_t c = 0; c < x.c; ++c) {
      const auto along = [&](int64_t i) {
        return (1 - column.share) * x(at.n, c, i, column.first) +
               column.share * x(at.n, c, i, column.second);
      };
      y[at.index * x.c + c] =
          to_pixel<Pixel>((1 - row.share) * along(row.first) + row.share * along(row.second));
    }
  };
  Loops::for_each(call, pixels_of(x), blend_pixel, 2 * cost_of_a_draw);
}

template <class Loops>
void run_plain(const ResizedCrop& op, const Call& call) {
  visit_depth(call.input_types[0].dtype, [&]<class Pixel>(std::type_identity<Pixel>) {
    resized_crop<Loops, Pixel>(op, call);
  });
}

template <class Loops, class Pixel>
void jitter_colours(const JitterColours& op, const Call& call) {
  const auto x = call.input_planes<Pixel>(0);
  const auto* clock = call.input<int64_t>(1);
  auto* y = call.output<Pixel>();
  const auto strength = static_cast<float>(op.strength);
  const auto pivot = static_cast<float>(op.pivot * white_of<Pixel>);
  const auto jitter_pixel = [=] CONVOY_DEVICE(Site at) {
    const Words draw = Draws::at(clock, op.stream).words(op.first + at.n);
    const auto factor = [&](int k) { return 1 + strength * (2 * unit_interval(draw[k]) - 1); };
    const Pixel* pixel = x.data + at.index * x.c;
    for (int64_t c = 0; c < x.c; ++c) {
      const float grey = x.c == 3 ? luma(pixel[0], pixel[1], pixel[2]) : pixel[c];
      const float saturated = grey + factor(0) * (pixel[c] - grey);
      y[at.index * x.c + c] =
          to_pixel<Pixel>(factor(2) * (pivot + factor(1) * (saturated - pivot)));
    }
  };
  Loops::for_each(call, pixels_of(x), jitter_pixel, cost_of_a_draw);
}

template <class Loops>
void run_plain(const JitterColours& op, const Call& call) {
  visit_depth(call.input_types[0].dtype, [&]<class Pixel>(std::type_identity<Pixel>) {
    jitter_colours<Loops, Pixel>(op, call);
  });
}

template <class Loops, class T>
void zero_squares(const Cutout& op, const Call& call) {
  const auto x = call.input_planes<T>(0);
  const auto* clock = call.input<int64_t>(1);
  T* y = call.output<T>();
  const auto copy_pixel = [=] CONVOY_DEVICE(Site at) {
    const Words draw = Draws::at(clock, op.stream).words(op.first + at.n);
    const int64_t i = at.i - below(draw[0], x.h) + op.side / 2;
    const int64_t j = at.j - below(draw[1], x.w) + op.side / 2;
    const bool is_cut = i >= 0 && i < op.side && j >= 0 && j < op.side;
    for (int64_t k = at.index * x.c; k < (at.index + 1) * x.c; ++k) y[k] = is_cut ? T{} : x.data[k];
  };
  Loops::for_each(call, pixels_of(x), copy_pixel, cost_of_a_draw);
}

template <class Loops>
void run_plain(const Cutout& op, const Call& call) {
  visit_width(call.input_types[0].dtype,
              [&]<class T>(std::type_identity<T>) { zero_squares<Loops, T>(op, call); });
}

}  // namespace convoy::detail
