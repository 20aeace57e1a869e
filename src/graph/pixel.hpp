// The three types that pictures are stored in: u8, u16 and f32.
#pragma once

#include <limits>
#include <type_traits>

#include "graph/tensor_type.hpp"

namespace convoy::detail {

template <class Pixel>
inline constexpr float white_of = std::is_integral_v<Pixel> ? std::numeric_limits<Pixel>::max() : 1;

/// The pixel nearest to a level on its own scale. NaN becomes black.
template <class Pixel>
CONVOY_HOST_DEVICE Pixel to_pixel(float level) {
  if constexpr (std::is_integral_v<Pixel>) {
    constexpr float white = white_of<Pixel>;
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): exact for these levels, and it vectorizes
    return static_cast<Pixel>((level > 0 ? (level < white ? level : white) : 0) + 0.5F);
  } else {
    return level;
  }
}

/// Calls `visit(std::type_identity<Pixel>{})` for the type that stores `depth`.
template <class Visit>
void visit_depth(DType depth, const Visit& visit) {
  if (depth == DType::u8) return visit(std::type_identity<uint8_t>{});
  if (depth == DType::u16) return visit(std::type_identity<uint16_t>{});
  visit(std::type_identity<float>{});
}

/// The brightness of a colour, by ITU-R BT.601.
CONVOY_HOST_DEVICE constexpr float luma(float red, float green, float blue) {
  return 0.299F * red + 0.587F * green + 0.114F * blue;
}

}  // namespace convoy::detail
