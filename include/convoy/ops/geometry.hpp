#pragma once

#include <array>
#include <cstdint>

#include "convoy/export.h"

namespace CONVOY_EXPORT convoy {

/// A height and a width. One number stands for both.
struct Pair : std::array<int64_t, 2> {
  constexpr Pair(int64_t both = 0) : array{both, both} {}
  constexpr Pair(int64_t height, int64_t width) : array{height, width} {}
};

/// Pixels to add on each side: one number for all, one for each axis, or all four.
struct Padding {
  constexpr Padding(int64_t all = 0) : Padding(all, all) {}
  constexpr Padding(Pair each_axis) : Padding(each_axis[0], each_axis[1]) {}
  constexpr Padding(int64_t rows, int64_t columns) : Padding(rows, rows, columns, columns) {}
  constexpr Padding(int64_t top, int64_t bottom, int64_t left, int64_t right)
      : top(top), bottom(bottom), left(left), right(right) {}
  int64_t top, bottom, left, right;
};

/// What lies beyond a picture's edge.
enum class Border : uint8_t {
  zeros,
  circular,   ///< The opposite side, however far.
  reflect,    ///< Its mirror image, without repeating the edge.
  replicate,  ///< The edge.
};

}  // namespace convoy
