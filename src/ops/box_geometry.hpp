// Upright rectangles, for kernels and for the host.
#pragma once

#include <algorithm>

#include "graph/portable.hpp"

namespace convoy::detail {

/// Its coordinates are those of pixels' edges: the first pixel reaches from 0 to 1.
template <class T>
struct BoxOf {
  T left = 0, top = 0, right = 0, bottom = 0;

  /// From four numbers in that order.
  template <class Stored>
  CONVOY_HOST_DEVICE static BoxOf at(const Stored* numbers) {
    return {static_cast<T>(numbers[0]), static_cast<T>(numbers[1]), static_cast<T>(numbers[2]),
            static_cast<T>(numbers[3])};
  }

  [[nodiscard]] CONVOY_HOST_DEVICE T width() const { return right - left; }
  [[nodiscard]] CONVOY_HOST_DEVICE T height() const { return bottom - top; }
  [[nodiscard]] CONVOY_HOST_DEVICE T centre_x() const { return (left + right) / 2; }
  [[nodiscard]] CONVOY_HOST_DEVICE T centre_y() const { return (top + bottom) / 2; }
  /// Also if any of its numbers is NaN.
  [[nodiscard]] CONVOY_HOST_DEVICE bool empty() const { return !(width() > 0 && height() > 0); }
  [[nodiscard]] CONVOY_HOST_DEVICE T area() const { return empty() ? 0 : width() * height(); }
  [[nodiscard]] CONVOY_HOST_DEVICE bool holds(T x, T y) const {
    return x > left && x < right && y > top && y < bottom;
  }
  /// The part of it that lies in the other, which may be empty.
  [[nodiscard]] CONVOY_HOST_DEVICE BoxOf within(const BoxOf& other) const {
    return {std::max(left, other.left), std::max(top, other.top), std::min(right, other.right),
            std::min(bottom, other.bottom)};
  }

  friend bool operator==(const BoxOf&, const BoxOf&) = default;
};
using Box = BoxOf<float>;

/// Intersection over union.
template <class T>
CONVOY_HOST_DEVICE T iou(const BoxOf<T>& a, const BoxOf<T>& b) {
  const T common = a.within(b).area();
  return common > 0 ? common / (a.area() + b.area() - common) : 0;
}

}  // namespace convoy::detail
