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

/// The pixel that lies at `place` of an axis which is mirrored at both ends, without end.
CONVOY_HOST_DEVICE inline int32_t reflected(int32_t place, int32_t extent) {
  if (place >= 0 && place < extent) return place;
  const int32_t in_period = (place < 0 ? -1 - place : place) % (2 * extent);
  return in_period < extent ? in_period : 2 * extent - 1 - in_period;
}

template <class Loops, class Pixel>
void zoom_and_rotate(const ZoomAndRotate& op, const Call& call) {
  const auto x = call.input_planes<Pixel>(0);
  const auto* clock = call.input<int64_t>(1);
  auto* y = call.output<Pixel>();
  const int64_t stream = op.stream, first = op.first;
  const double least = std::log(op.least_zoom), most = std::log(op.most_zoom);
  const double radians = op.degrees * std::numbers::pi / 180;
  const bool is_mask = op.outside.has_value();
  const auto outside = static_cast<Pixel>(op.outside.value_or(0));
  const auto height = static_cast<int32_t>(x.h), width = static_cast<int32_t>(x.w);
  // The pixels of a run share the cost of the view.
  constexpr int64_t run = 8;
  const auto fill_run = [=] CONVOY_DEVICE(Site at) {
    const Words draw = Draws::at(clock, stream).words(first + at.n);
    const double step = std::exp(-least - (most - least) * unit_interval(draw[0]));
    const double angle = radians * (2.0 * unit_interval(draw[1]) - 1);
    const double cosine = step * std::cos(angle), sine = step * std::sin(angle);
    const double centre_row =
        (height - 1) / 2.0 + (unit_interval(draw[2]) - 0.5) * (1 - step) * height;
    const double centre_column =
        (width - 1) / 2.0 + (unit_interval(draw[3]) - 0.5) * (1 - step) * width;
    for (int64_t j = at.j * run; j < std::min((at.j + 1) * run, x.w); ++j) {
      const double down = at.i - (height - 1) / 2.0, across = j - (width - 1) / 2.0;
      const double row = centre_row + cosine * down + sine * across + (is_mask ? 0.5 : 0);
      const double column = centre_column + cosine * across - sine * down + (is_mask ? 0.5 : 0);
      const auto top = static_cast<int32_t>(std::floor(row)),
                 left = static_cast<int32_t>(std::floor(column));
      const auto lower = static_cast<float>(row - top), further = static_cast<float>(column - left);
      Pixel* pixel = y + ((at.n * x.h + at.i) * x.w + j) * x.c;
      for (int64_t c = 0; c < x.c; ++c) {
        const auto along = [&](int32_t i) {
          return (1 - further) * x(at.n, c, reflected(i, height), reflected(left, width)) +
                 further * x(at.n, c, reflected(i, height), reflected(left + 1, width));
        };
        if (is_mask) {
          pixel[c] = x.covers(top, left) ? x(at.n, c, top, left) : outside;
        } else {
          pixel[c] = to_pixel<Pixel>((1 - lower) * along(top) + lower * along(top + 1));
        }
      }
    }
  };
  Loops::for_each(call, Extents{x.n, 1, x.h, ceil_div(x.w, run)}, fill_run, run * cost_of_a_draw);
}

template <class Loops>
void run_plain(const ZoomAndRotate& op, const Call& call) {
  visit_depth(call.input_types[0].dtype, [&]<class Pixel>(std::type_identity<Pixel>) {
    zoom_and_rotate<Loops, Pixel>(op, call);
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
