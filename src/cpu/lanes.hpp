// The compiler's vector types, for fused kernels. Its auto-vectorizer misses most of their loops.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace convoy::detail::cpu {

template <class T, int Width>
struct VectorOf {
  using Type [[gnu::vector_size(Width * sizeof(T))]] = T;
};

/// `Width` neighbouring channels of one pixel.
template <int Width>
struct Lanes {
  static constexpr int width = Width;
  using Floats = typename VectorOf<float, Width>::Type;
  using Integers = typename VectorOf<int32_t, Width>::Type;

  static Floats load(const float* from) {
    Floats values;
    std::memcpy(&values, from, sizeof(values));
    return values;
  }
  static void store(float* to, Floats values) { std::memcpy(to, &values, sizeof(values)); }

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

 private:
  using Bytes = typename VectorOf<uint8_t, Width>::Type;
  using Shorts = typename VectorOf<uint16_t, Width>::Type;
};

struct ChannelBlock {
  int64_t first;
  /// How many of its leading channels the block before has covered too. Sums must skip them.
  int repeated;
};

/// Covers the channels with the widest lanes that fit, calling `body(lanes, block)`. Where those
/// do not divide the channels, the last block overlaps the one before it.
template <class Body>
void for_channel_blocks(int64_t channels, const Body& body) {
  const auto cover = [&](auto lanes) {
    for (int64_t next = 0; next < channels; next += lanes.width) {
      const int64_t first = std::min(next, channels - lanes.width);
      body(lanes, ChannelBlock{first, static_cast<int>(next - first)});
    }
  };
  if (channels >= 8) return cover(Lanes<8>{});
  if (channels >= 4) return cover(Lanes<4>{});
  cover(Lanes<1>{});
}

}  // namespace convoy::detail::cpu
