// The compiler's vector types, for fused kernels. Its auto-vectorizer misses most of their loops.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace convoy::detail::cpu {

template <class T, int Width>
struct VectorOf {
  using Type [[gnu::vector_size(Width * sizeof(T))]] = T;
  using Unaligned [[gnu::vector_size(Width * sizeof(T)), gnu::aligned(alignof(T))]] = T;
};

/// `Width` neighbouring channels of one pixel.
template <int Width>
struct Lanes {
  static constexpr int width = Width;
  using Floats = typename VectorOf<float, Width>::Type;
  using Integers = typename VectorOf<int32_t, Width>::Type;

  static Floats load(const float* from) { return *reinterpret_cast<const Stored*>(from); }
  static void store(float* to, Floats values) { *reinterpret_cast<Stored*>(to) = values; }

  // GCC 12 converts lane by lane unless each conversion only doubles or halves the width.
  static Integers load(const uint8_t* from) {
    Bytes bytes;
    std::memcpy(&bytes, from, sizeof(bytes));
    return __builtin_convertvector(__builtin_convertvector(bytes, Shorts), Integers);
  }
  static void store(uint8_t* to, Integers values) {
    const Bytes bytes = __builtin_convertvector(__builtin_convertvector(values, Shorts), Bytes);
    std::memcpy(to, &bytes, sizeof(bytes));
  }

  /// Covers `count` channels, at least Width, with `body(first, place)`. The last block may overlap
  /// the one before it, so `place` says where it would start if it did not.
  template <class Body>
  static void cover(int64_t count, const Body& body) {
    for (int64_t place = 0; place < count; place += Width)
      body(std::min(place, count - Width), place);
  }
  /// Where a channel lies among blocks that are kept at their places.
  static int64_t place_of(int64_t channel, int64_t count) {
    const int64_t whole = count / Width * Width;
    return channel < whole ? channel : channel + whole + Width - count;
  }

 private:
  using Stored = typename VectorOf<float, Width>::Unaligned;
  using Bytes = typename VectorOf<uint8_t, Width>::Type;
  using Shorts = typename VectorOf<uint16_t, Width>::Type;
};

inline constexpr int widest_lanes = 8;

/// Calls `body` with the widest lanes that fit.
template <class Body>
void with_lanes(int64_t channels, const Body& body) {
  if (channels >= widest_lanes) return body(Lanes<widest_lanes>{});
  if (channels >= 4) return body(Lanes<4>{});
  body(Lanes<1>{});
}

}  // namespace convoy::detail::cpu
