// Rows of floats and rows of bytes, both read and written as vectors of floats.
#pragma once

#include <cstring>

#include "cpu/vector/floats.hpp"

namespace convoy::detail::cpu::CONVOY_ISA {

/// One for each lane, in the low bytes.
using Bytes [[gnu::vector_size(16)]] = uint64_t;

#ifdef __AVX512F__
// The forms without a mask make GCC 12 warn of its own header.
inline Integers widened(Bytes bytes) {
  return Integers(_mm512_maskz_cvtepu8_epi32(0xffff, __m128i(bytes)));
}
inline Bytes low_bytes(Integers values) {
  return Bytes(_mm512_maskz_cvtepi32_epi8(0xffff, __m512i(values)));
}
#elif defined(__AVX2__)
inline Integers widened(Bytes bytes) { return Integers(_mm256_cvtepu8_epi32(__m128i(bytes))); }
inline Bytes low_bytes(Integers values) {
  const __m256i quads = _mm256_shuffle_epi8(__m256i(values), _mm256_set1_epi32(0x0c080400));
  return Bytes(
      _mm_unpacklo_epi32(_mm256_castsi256_si128(quads), _mm256_extracti128_si256(quads, 1)));
}
#else
inline Integers widened(Bytes bytes) {
  const auto word = static_cast<int32_t>(bytes[0]);
  return Integers{word, word >> 8, word >> 16, word >> 24} & 255;
}
inline Bytes low_bytes(Integers values) {
  values &= 255;
  return Bytes{
      static_cast<uint32_t>(values[0] | values[1] << 8 | values[2] << 16 | values[3] << 24)};
}
#endif

inline Bytes load_bytes(const uint8_t* from, Whole) {
  Bytes bytes{};
  std::memcpy(&bytes, from, lanes);
  return bytes;
}

inline Bytes load_bytes(const uint8_t* from, Partial some) {
  const int whole = some.count & 8;
  uint64_t low = 0, rest = 0;
  if (whole > 0) std::memcpy(&low, from, sizeof(low));
  for (int i = some.count; i-- > whole;) rest = rest << 8 | from[i];
  return whole > 0 ? Bytes{low, rest} : Bytes{rest};
}

inline void store_bytes(uint8_t* to, Bytes bytes, Whole) { std::memcpy(to, &bytes, lanes); }

inline void store_bytes(uint8_t* to, Bytes bytes, Partial some) {
  const int whole = some.count & 8;
  if (whole > 0) std::memcpy(to, &bytes, sizeof(uint64_t));
  uint64_t rest = whole > 0 ? bytes[1] : bytes[0];
  for (int i = whole; i < some.count; ++i, rest >>= 8) to[i] = static_cast<uint8_t>(rest);
}

struct FloatRows {
  float* data;
  int64_t step;
  bool is_padded;

  [[nodiscard]] Floats load(int64_t row, int64_t column, auto mover) const {
    return mover.load(data + row * step + column);
  }
  void store(int64_t row, int64_t column, Floats values, auto mover) const {
    float* to = data + row * step + column;
    is_padded ? Whole::store(to, values) : mover.store(to, values);
  }
};

/// It rounds as FakeQuantize does. A NaN becomes the lowest level.
struct ByteRows {
  uint8_t* data;
  int64_t step;
  Coding coding;

  [[nodiscard]] Floats load(int64_t row, int64_t column, auto mover) const {
    const Integers levels = widened(load_bytes(data + row * step + column, mover));
    return __builtin_convertvector(levels - coding.zero_point, Floats) * coding.scale;
  }
  void store(int64_t row, int64_t column, Floats values, auto mover) const {
    const Floats lowest = Floats{} - static_cast<float>(coding.zero_point);
    const Floats highest = lowest + 255;
    values = lesser(greater(values * coding.inverse_scale, lowest), highest);
    const Integers levels = bits_as<Integers>(values + 0x1.8p23F) + coding.zero_point;
    store_bytes(data + row * step + column, low_bytes(levels), mover);
  }
};

inline FloatRows floats_in(const Rows& rows) {
  return {static_cast<float*>(rows.data), rows.step, rows.is_padded};
}

template <class Body>
void with_coding(const Rows& rows, const Body& body) {
  if (!rows.coding.is_bytes()) return body(floats_in(rows));
  body(ByteRows{static_cast<uint8_t*>(rows.data), rows.step, rows.coding});
}

}  // namespace convoy::detail::cpu::CONVOY_ISA
