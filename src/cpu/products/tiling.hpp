// How Winograd's method cuts pictures into tiles, which are numbered through the batch.
#pragma once

#include "cpu/products/methods.hpp"
#include "cpu/products/work.hpp"

namespace convoy::detail::cpu {

class Tiling {
 public:
  Tiling(const Extents& outputs, int64_t filter_side)
      : side_(winograd_side + 1 - filter_side),
        down_(ceil_div(outputs.h, side_)),
        across_(ceil_div(outputs.w, side_)),
        count_(outputs.n * down_ * across_) {}

  [[nodiscard]] int64_t count() const { return count_; }
  [[nodiscard]] const WinogradRoutines& transforms() const {
    return side_ == 4 ? routines().winograd_3x3 : routines().winograd_5x5;
  }

  /// Calls `body(i, square)` for the tiles in turn, with i from 0. The squares lie in `pictures`,
  /// and start `padding` before their tiles.
  template <class Body>
  void for_each(Range tiles, const Extents& pictures, Size2 padding, Range channels,
                const Body& body) const {
    int64_t sample = tiles.begin / (down_ * across_);
    int64_t row = tiles.begin / across_ % down_;
    int64_t column = tiles.begin % across_;
    for (int64_t i = 0; i < length_of(tiles); ++i) {
      const int64_t top = row * side_ - padding[0];
      const int64_t left = column * side_ - padding[1];
      body(i, Square{pictures.index(sample, channels.begin, top, left), pictures.w * pictures.c,
                     pictures.c, length_of(channels), inside(top, pictures.h),
                     inside(left, pictures.w)});
      if (++column < across_) continue;
      column = 0;
      if (++row < down_) continue;
      row = 0;
      ++sample;
    }
  }

 private:
  static unsigned inside(int64_t first, int64_t extent) {
    const auto below = [](int64_t k) {
      return (1U << std::clamp<int64_t>(k, 0, winograd_side)) - 1;
    };
    return below(extent - first) & ~below(-first);
  }

  int64_t side_, down_, across_, count_;
};

/// About how many cycles it takes to transform one vector of one tile.
inline constexpr double transform_cycles = 110;

}  // namespace convoy::detail::cpu
