// Depthwise convolution by square filters, at stride 1 or 2, in bfloat16. A thread owns a few
// channels (threadIdx.x) and holds their filters in registers. It takes one item after another
// (threadIdx.y): some columns of a strip of rows, down which it slides, reading each row once.
// Under a dilation of d, each sample is d x d interleaved pictures, its phases, which do not meet.
#pragma once

#include "cuda/divisor.hpp"

namespace convoy::detail::cuda {

/// What such a kernel is compiled for. With the channels known, a row's loads share one address.
struct SlidingForm {
  static constexpr int threads = 128;

  int channels, side, dilation;
  /// Each turn of a thread's loop reads `down` rows of its source, and ends `up` rows of its
  /// target. So `down` is the stride of a convolution, and `up` that of a transposed one.
  int down, up;
  /// At stride 1, the input's gradient is a convolution by the flipped filters.
  bool flips;
  /// Whether the epilogue needs registers for a tensor of its own.
  bool reads_more;

  [[nodiscard]] constexpr int in_phase(int length, int phase = 0) const {
    return (length - phase + dilation - 1) / dilation;
  }
  [[nodiscard]] constexpr int taps() const { return side * side; }
  /// The channels of a thread, and the blocks for which a multiprocessor has registers.
  [[nodiscard]] constexpr int width() const { return side == 3 && channels % 4 == 0 ? 4 : 2; }
  [[nodiscard]] constexpr int resident() const {
    return side == 7 ? 2 : (up == 2 && !reads_more ? 4 : 3);
  }
  /// The columns of an item in the target, and those that they read.
  [[nodiscard]] constexpr int run() const { return 4 / down; }
  [[nodiscard]] constexpr int span() const {
    return up == 1 ? (run() - 1) * down + side : (side + 3) / 2;
  }
  /// The rows of the target that one turn adds to.
  [[nodiscard]] constexpr int open_rows() const { return (side + down - 1) / down; }

  /// The threads along a block's x that leave the fewest idle, and the blocks along y.
  [[nodiscard]] constexpr int lanes() const {
    int best = channels / width() < 32 ? channels / width() : 32;
    for (int other = best - 1; other >= 16; --other) {
      if (threads / other * tiles_for(best) > threads / best * tiles_for(other)) best = other;
    }
    return best;
  }
  [[nodiscard]] constexpr int tiles() const { return tiles_for(lanes()); }
  [[nodiscard]] constexpr int rows() const { return threads / lanes(); }

 private:
  [[nodiscard]] constexpr int tiles_for(int lanes) const {
    return (channels / width() + lanes - 1) / lanes;
  }
};

/// For the filters' gradient, the target is dy. The lengths are a sample's, and the rest a phase's.
struct SlidingWork {
  int source_height, source_width, target_height, target_width;
  int top_padding, left_padding;
  int strip_height, items;
  /// Of a phase, and of a strip.
  Divisor strips = Divisor(), runs = Divisor();
};

}  // namespace convoy::detail::cuda
