// A vector of the instruction set that this folder is being compiled for.
//
// The linker keeps one copy of an inline function, whichever set it was compiled for. So everything
// here lives in that set's namespace, and calls only what is certain to be inlined.
#pragma once

#include <array>
#include <cstddef>
#include <utility>

#include "cpu/tile_sizes.hpp"

#ifdef __AVX2__
#include <immintrin.h>
#endif

namespace convoy::detail::cpu::CONVOY_ISA {

// A tile of sums takes three quarters of the registers.
#ifdef __AVX512F__
inline constexpr int lanes = 16;
inline constexpr int tile_vectors = 4;
#elif defined(__AVX2__)
inline constexpr int lanes = 8;
inline constexpr int tile_vectors = 2;
#else
inline constexpr int lanes = 4;
inline constexpr int tile_vectors = 2;
#endif

using Floats [[gnu::vector_size(lanes * sizeof(float))]] = float;
using Integers [[gnu::vector_size(sizeof(Floats))]] = int32_t;

/// Moves whole vectors.
struct Whole {
  using Unaligned [[gnu::vector_size(sizeof(Floats)), gnu::aligned(alignof(float))]] = float;

  static Floats load(const float* from) { return *reinterpret_cast<const Unaligned*>(from); }
  static void store(float* to, Floats values) { *reinterpret_cast<Unaligned*>(to) = values; }
};

/// Moves the first lanes only, fewer than all, and loads zeros into the rest.
struct Partial {
  int count;

#ifdef __AVX512F__
  [[nodiscard]] Floats load(const float* from) const {
    return _mm512_maskz_loadu_ps((1U << count) - 1, from);
  }
  void store(float* to, Floats values) const {
    _mm512_mask_storeu_ps(to, (1U << count) - 1, values);
  }
#elif defined(__AVX2__)
  [[nodiscard]] Floats load(const float* from) const {
    const __m256i positions = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    return _mm256_maskload_ps(from, _mm256_cmpgt_epi32(_mm256_set1_epi32(count), positions));
  }
  /// In pieces, because AMD's masked stores are slow.
  void store(float* to, Floats values) const {
    __m128 rest = _mm256_castps256_ps128(values);
    if (count & 4) {
      _mm_storeu_ps(std::exchange(to, to + 4),
                    std::exchange(rest, _mm256_extractf128_ps(values, 1)));
    }
    if (count & 2) {
      _mm_storeu_si64(std::exchange(to, to + 2), _mm_castps_si128(rest));
      rest = _mm_movehl_ps(rest, rest);
    }
    if (count & 1) _mm_store_ss(to, rest);
  }
#else
  [[nodiscard]] Floats load(const float* from) const {
    return Floats{from[0], count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, 0};
  }
  void store(float* to, Floats values) const {
    to[0] = values[0];
    if (count > 1) to[1] = values[1];
    if (count > 2) to[2] = values[2];
  }
#endif
};

/// Calls `body(first, mover)` for each vector of `count` floats.
template <class Body>
void for_vectors(int64_t count, const Body& body) {
  int64_t first = 0;
  for (; first + lanes <= count; first += lanes) body(first, Whole{});
  if (first < count) body(first, Partial{static_cast<int>(count - first)});
}

/// Goes along a row of some panels, one vector at a time.
class PanelCursor {
 public:
  explicit PanelCursor(const WritablePanels& panels) : panels_(panels) {}

  float* next() {
    if (column_ == panels_.width) {
      panels_.data += panels_.panel_step;
      column_ = 0;
    }
    return panels_.data + std::exchange(column_, column_ + lanes);
  }

 private:
  WritablePanels panels_;
  int64_t column_ = 0;
};

// Each gives b if either is a NaN. GCC 12 would compare and blend, which takes twice as long. The
// forms without a mask make it warn of its own header.
#ifdef __AVX512F__
inline Floats greater(Floats a, Floats b) { return _mm512_maskz_max_ps(0xffff, a, b); }
inline Floats lesser(Floats a, Floats b) { return _mm512_maskz_min_ps(0xffff, a, b); }
#elif defined(__AVX2__)
inline Floats greater(Floats a, Floats b) { return _mm256_max_ps(a, b); }
inline Floats lesser(Floats a, Floats b) { return _mm256_min_ps(a, b); }
#else
inline Floats greater(Floats a, Floats b) { return a > b ? a : b; }
inline Floats lesser(Floats a, Floats b) { return a < b ? a : b; }
#endif

/// Each keeps a NaN in x.
inline Floats at_least(Floats x, float bound) { return greater(bound - Floats{}, x); }
inline Floats at_most(Floats x, float bound) { return lesser(bound - Floats{}, x); }
inline Floats rectified(Floats x) { return at_least(x, 0); }
inline Floats relu_derivative(Floats x) { return x <= 0 ? Floats{} : Floats{} + 1; }

inline void deliver_vector(Floats sums, const Destination& to, int64_t row_offset, int64_t column,
                           auto mover) {
  const int64_t at = row_offset + column;
  if (to.scale) sums *= mover.load(to.scale + column);
  if (to.addend) sums += mover.load(to.addend + at);
  if (to.bias) sums += mover.load(to.bias + column);
  if (to.rectifies) sums = at_most(rectified(sums), to.ceiling);
  if (to.mask) sums *= relu_derivative(mover.load(to.mask + at));
  mover.store(to.data + at, sums);
}

void multiply(const Multiplication& product);
void pack(Matrix from, int64_t rows, int64_t columns, WritablePanels to);
void deliver(Matrix sums, int64_t rows, int64_t columns, const Destination& to,
             int64_t to_row_step);
template <int Size>
WinogradRoutines winograd_routines();
void depthwise(const WindowLine& line);
void max_pool(const WindowLine& line);
ElementLoop loop_for(const Instruction& step);
void transfer(const Rows& from, const Rows& to, int64_t rows, int64_t columns);
void finish(const Finishing& pass);
void sum_rows(const float* x, int64_t rows, int64_t columns, float scale, float* sums);
void spread_rows(const float* values, int64_t rows, int64_t columns, float* y);

}  // namespace convoy::detail::cpu::CONVOY_ISA
