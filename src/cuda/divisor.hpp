#pragma once

#include <algorithm>
#include <bit>

#include "graph/portable.hpp"

namespace convoy::detail::cuda {

/// Division by a fixed number as a multiplication (Granlund and Montgomery), for up to 31 bits.
struct Divisor {
  static constexpr int64_t limit = int64_t{1} << 31;
  uint32_t value;
  uint32_t shift;
  uint32_t multiplier;

  explicit Divisor(int64_t divisor = 1)
      : value(std::clamp<int64_t>(divisor, 1, limit)),
        shift(std::bit_width(value - 1)),
        multiplier((((uint64_t{1} << shift) - value) << 32) / value + 1) {}

  struct Result {
    int quotient, remainder;
  };
  [[nodiscard]] CONVOY_HOST_DEVICE Result divide(uint32_t n) const {
    const uint32_t quotient = (static_cast<uint32_t>(uint64_t{n} * multiplier >> 32) + n) >> shift;
    return {static_cast<int>(quotient), static_cast<int>(n - quotient * value)};
  }
};

/// Splits a pixel's number, in N, H, W order.
struct PixelGrid {
  Divisor height, width;

  PixelGrid() = default;
  PixelGrid(int64_t height, int64_t width) : height(height), width(width) {}

  struct Place {
    int n, i, j;
  };
  [[nodiscard]] CONVOY_HOST_DEVICE Place place(uint32_t pixel) const {
    const auto [row, j] = width.divide(pixel);
    const auto [n, i] = height.divide(row);
    return {n, i, j};
  }
};

}  // namespace convoy::detail::cuda
