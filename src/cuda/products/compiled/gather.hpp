// A convolution, its input's gradient or a matrix product, as one sum for each pixel and channel of
// a target. Its depth runs over the filter's taps, and within each over a group of source channels.
#pragma once

#include "cuda/divisor.hpp"

namespace convoy::detail::cuda {

struct Gather {
  static constexpr int longest_filter = 15;

  /// Tap t of place p lies at `(p * stride - padding + t * dilation) >> shift`, if no bit is lost.
  struct Axis {
    int sources, taps, stride, padding, dilation;

    [[nodiscard]] CONVOY_HOST_DEVICE int start(int place) const { return place * stride - padding; }

    /// A bit for each tap that lies in the source.
    [[nodiscard]] CONVOY_HOST_DEVICE uint32_t reached_from(int place, int shift) const {
      uint32_t bits = 0;
      for (int t = 0, at = start(place); t < taps; ++t, at += dilation) {
        const bool exists = static_cast<uint32_t>(at >> shift) < static_cast<uint32_t>(sources);
        bits |= exists && (at >> shift << shift) == at ? 1U << t : 0;
      }
      return bits;
    }
  };

  // The offset of a source element is the sum of its window's and its tap's, modulo 2^32. It
  // exists if the window has the tap's bits: one for its row and one for its column.
  struct Tap {
    uint32_t offset, bits;
  };
  struct Window {
    uint32_t offset, bits;

    [[nodiscard]] CONVOY_HOST_DEVICE bool has(Tap tap) const { return (tap.bits & ~bits) == 0; }
  };

  /// Of the target.
  PixelGrid grid;
  int pixels;
  Axis rows, columns;
  int shift;
  int taps;
  Divisor taps_across;
  int groups;
  /// The channels in a group.
  Divisor sources;
  int targets;
  /// Whether the filters are [source, tap, target], and not [target, tap, source].
  bool is_transposed;

  [[nodiscard]] CONVOY_HOST_DEVICE int depth() const { return taps * sources.value; }
  [[nodiscard]] CONVOY_HOST_DEVICE int source_channels() const { return groups * sources.value; }
  /// Whether each pixel reads only the one with its own number.
  [[nodiscard]] CONVOY_HOST_DEVICE bool is_flat() const {
    return taps == 1 && shift == 0 && rows.stride == 1 && columns.stride == 1 &&
           rows.padding == 0 && columns.padding == 0;
  }

  /// `pitch` is the offset from one pixel of the source to the next.
  template <bool Flat>
  [[nodiscard]] CONVOY_HOST_DEVICE Window window(int pixel, uint32_t pitch) const {
    if (Flat) return {pixel * pitch, pixel < pixels ? 1U : 0U};
    const auto [n, i, j] = grid.place(pixel);
    const uint32_t row = n * rows.sources + (rows.start(i) >> shift);
    const uint32_t bits = rows.reached_from(i, shift) << 16 | columns.reached_from(j, shift);
    return {(row * columns.sources + (columns.start(j) >> shift)) * pitch,
            pixel < pixels ? bits : 0};
  }

  [[nodiscard]] CONVOY_HOST_DEVICE Tap tap(int index, uint32_t pitch) const {
    const auto [u, v] = taps_across.divide(index);
    // A window's start was rounded down, so this is rounded up.
    const auto moved = [&](int distance) { return static_cast<uint32_t>(-(-distance >> shift)); };
    return {(moved(u * rows.dilation) * columns.sources + moved(v * columns.dilation)) * pitch,
            index < taps ? 1U << (16 + u) | 1U << v : ~0U};
  }

  /// Of a place in the depth, with its channel.
  template <bool Flat>
  [[nodiscard]] CONVOY_HOST_DEVICE Tap tap_at(uint32_t place) const {
    if (Flat) return {place, place < sources.value ? 1U : ~0U};
    const auto [index, channel] = sources.divide(place);
    const Tap whole = tap(index, source_channels());
    return {whole.offset + channel, whole.bits};
  }
};

}  // namespace convoy::detail::cuda
