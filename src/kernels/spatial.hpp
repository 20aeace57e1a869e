#pragma once

#include <algorithm>

#include "kernels/convert.hpp"
#include "ops/spatial.hpp"

namespace convoy::detail {

template <class Loops, class T>
void run_plain(const Pad& op, const Call& call) {
  const auto x = call.input_planes<T>(0);
  const auto y = call.output_planes<T>();
  Loops::fill(call, y, [=] CONVOY_DEVICE(auto at) {
    const int64_t i = op.source(0, at.i, x.h);
    const int64_t j = op.source(1, at.j, x.w);
    return i < 0 || j < 0 ? x.zeros(at) : x(at, i, j);
  });
}

/// Visits the padded coordinates that show `source`: its own, and perhaps some in the margins.
template <class Visit>
CONVOY_HOST_DEVICE void for_each_showing(const PadRule& op, int axis, int64_t source,
                                         int64_t extent, const Visit& visit) {
  const int64_t padded_extent = op.before[axis] + extent + op.after[axis];
  if (const int64_t own = source + op.before[axis]; own >= 0 && own < padded_extent) visit(own);
  // No margin shows a pixel that is further from both edges than the margins are wide.
  const int64_t reach = std::max(op.before[axis], op.after[axis]);
  if (op.border == Border::zeros || (source > reach && source < extent - 1 - reach)) return;
  for (int64_t padded = 0; padded < op.before[axis]; ++padded) {
    if (op.source(axis, padded, extent) == source) visit(padded);
  }
  for (int64_t padded = op.before[axis] + extent; padded < padded_extent; ++padded) {
    if (op.source(axis, padded, extent) == source) visit(padded);
  }
}

template <class Loops, class T>
void run_plain(const PadGrad& op, const Call& call) {
  const auto dy = call.input_planes<T>(0);
  const auto dx = call.output_planes<T>();
  Loops::fill(call, dx, [=] CONVOY_DEVICE(auto at) {
    auto sum = dy.zeros(at);
    for_each_showing(op, 0, at.i, dx.h, [&](int64_t i) {
      for_each_showing(op, 1, at.j, dx.w, [&](int64_t j) { sum.add(dy(at, i, j)); });
    });
    return sum;
  });
}

/// Both shuffles are a permutation of the axes n, i, u, j, v and c, where (u, v) is a pixel of the
/// block (i, j). `wide` is the tensor with the larger pictures and the fewer channels.
struct ShuffleAxes {
  Dims extents, in_wide, in_deep;

  ShuffleAxes(const Shuffling& op, const Extents& wide) {
    const auto [rows, columns] = op.factor;
    const int64_t row = wide.w * wide.c;
    const int64_t block = rows * columns * wide.c;
    const bool is_crd = op.order == ChannelOrder::crd;
    extents = {wide.n, wide.h / rows, rows, wide.w / columns, columns, wide.c};
    in_wide = {wide.h * row, rows * row, row, columns * wide.c, wide.c, 1};
    in_deep = {wide.h * row, rows * row,          is_crd ? columns : columns * wide.c,
               block,        is_crd ? 1 : wide.c, is_crd ? rows * columns : 1};
  }

  /// Goes through one tensor in its stored order, with the offsets into the other.
  [[nodiscard]] Walk<1> walk(const Dims& result, const Dims& source) const {
    std::array<size_t, max_rank> axes{0, 1, 2, 3, 4, 5};
    std::ranges::sort(axes, {}, [&](size_t axis) { return result[axis]; });
    Walk<1> made;
    for (const size_t axis : axes) made.enclose(extents[axis], {source[axis]});
    return made;
  }
};

template <class Loops>
void run_plain(const PixelShuffle& op, const Call& call) {
  const ShuffleAxes axes(op, Call::extents_of(call.output_types[0]));
  move_along<Loops>(call, axes.walk(axes.in_wide, axes.in_deep));
}

template <class Loops>
void run_plain(const PixelUnshuffle& op, const Call& call) {
  const ShuffleAxes axes(op, Call::extents_of(call.input_types[0]));
  move_along<Loops>(call, axes.walk(axes.in_deep, axes.in_wide));
}

}  // namespace convoy::detail
