#pragma once

#include <array>

#include "graph/tensor_type.hpp"

namespace convoy::detail {

/// Rows, then columns.
using Size2 = std::array<int64_t, 2>;

struct Range {
  int64_t begin, end;
};

/// What cell `place` of `places` overlaps, when the same length is also cut into `extent` cells.
CONVOY_HOST_DEVICE inline Range adaptive_range(int64_t place, int64_t places, int64_t extent) {
  return {place * extent / places, ceil_div((place + 1) * extent, places)};
}

/// `position` on a circle of `extent` places.
CONVOY_HOST_DEVICE inline int64_t wrapped(int64_t position, int64_t extent) {
  if (position >= 0 && position < extent) return position;
  return (position % extent + extent) % extent;
}

/// How a window slides over a picture.
struct Window {
  Size2 stride{1, 1};
  Size2 padding{0, 0};
  Size2 dilation{1, 1};

  void attributes(auto& visit) {
    visit("stride", stride);
    visit("padding", padding);
    visit("dilation", dilation);
  }

  /// Throws for a size or a field that is out of range.
  void validate(Size2 size) const;

  /// How many places a window of `size` takes on x. With `overhang`, a last one that starts
  /// inside the picture counts even if it ends beyond the padding.
  [[nodiscard]] Size2 slide(const TensorType& x, Size2 size, bool overhang = false) const;

  /// The input coordinate under a tap of the window at `place`. It may lie in the padding.
  [[nodiscard]] CONVOY_HOST_DEVICE int64_t source(int axis, int64_t place, int64_t tap) const {
    return place * stride[axis] + tap * dilation[axis] - padding[axis];
  }

  /// The place, out of `places`, at which a tap lies over `source`; -1 if there is none.
  [[nodiscard]] CONVOY_HOST_DEVICE int64_t place(int axis, int64_t source, int64_t tap,
                                                 int64_t places) const {
    const int64_t start = source + padding[axis] - tap * dilation[axis];
    if (start < 0 || start % stride[axis] != 0) return -1;
    return start / stride[axis] < places ? start / stride[axis] : -1;
  }
};

}  // namespace convoy::detail
