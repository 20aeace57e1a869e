// What code needs in order to compile for both the host and a GPU.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

#ifdef __CUDACC__
#define CONVOY_HOST_DEVICE __host__ __device__
#define CONVOY_DEVICE __device__
#define CONVOY_SIMD(...) _Pragma("unroll 4")
#define CONVOY_UNROLL _Pragma("unroll")
#else
#define CONVOY_HOST_DEVICE
#define CONVOY_DEVICE
#define CONVOY_PRAGMA(...) _Pragma(#__VA_ARGS__)
/// Promises that the next loop's iterations are independent; takes OpenMP's clauses.
#define CONVOY_SIMD(...) CONVOY_PRAGMA(omp simd __VA_ARGS__)
/// For a loop of a few steps, so that its arrays can stay in registers.
#define CONVOY_UNROLL _Pragma("GCC unroll 16")
#endif

namespace convoy::detail {

template <class To, class From>
CONVOY_HOST_DEVICE To bits_as(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(static_cast<void*>(&to), static_cast<const void*>(&from), sizeof(To));
  return to;
}

/// The upper half of a float. It is only stored: arithmetic happens in float.
struct BFloat16 {
  uint16_t bits;

  BFloat16() = default;
  CONVOY_HOST_DEVICE explicit BFloat16(float value) : bits(round(value)) {}
  CONVOY_HOST_DEVICE operator float() const { return bits_as<float>(uint32_t{bits} << 16); }

 private:
  /// To nearest, ties to even.
  CONVOY_HOST_DEVICE static uint16_t round(float value) {
#ifdef __CUDA_ARCH__
    uint32_t pair;
    asm("cvt.rn.bf16x2.f32 %0, %1, %1;" : "=r"(pair) : "f"(value));
    return static_cast<uint16_t>(pair);
#else
    const auto word = bits_as<uint32_t>(value);
    if (value != value) return 0x7fff;
    return static_cast<uint16_t>((word + 0x7fff + ((word >> 16) & 1)) >> 16);
#endif
  }
};

/// The type in which elements stored as T are computed.
template <class T>
using Compute = std::conditional_t<std::is_same_v<T, BFloat16>, float, T>;

template <class To, class From>
CONVOY_HOST_DEVICE To convert(From value) {
  return static_cast<To>(static_cast<Compute<To>>(static_cast<Compute<From>>(value)));
}

CONVOY_HOST_DEVICE constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
CONVOY_HOST_DEVICE constexpr int64_t round_up(int64_t a, int64_t b) { return ceil_div(a, b) * b; }

/// The least number up to `most` that takes so many things in as few turns as `most` would.
CONVOY_HOST_DEVICE constexpr int64_t even_share(int64_t count, int64_t most) {
  return ceil_div(count, ceil_div(count, most > 1 ? most : 1));
}

}  // namespace convoy::detail
