// The product of bytes. A tile of 32-bit sums stays in registers, and each step adds the four
// products of a quad to each of them. Every instruction set gives the same sums.
//
// The rules of src/cpu/vector/floats.hpp on inline functions hold here too.
#include <cstring>

#include "cpu/tile_sizes.hpp"

#ifdef __AVX2__
#include <immintrin.h>
#endif

namespace convoy::detail::cpu::CONVOY_ISA {
namespace {

#ifdef __AVX512VNNI__
constexpr int sum_lanes = 16, sum_vectors = 4, sum_rows = 6, speed = 128;
#elif defined(__AVXVNNI__)
constexpr int sum_lanes = 8, sum_vectors = 2, sum_rows = 6, speed = 64;
#elif defined(__AVX2__)
constexpr int sum_lanes = 8, sum_vectors = 2, sum_rows = 5, speed = 32;
#else
constexpr int sum_lanes = 4, sum_vectors = 2, sum_rows = 4, speed = 4;
#endif

using Words [[gnu::vector_size(4 * sum_lanes)]] = int32_t;
using Results [[gnu::vector_size(4 * sum_lanes)]] = float;

template <class Vector>
Vector load_vector(const void* from) {
  Vector vector;
  std::memcpy(&vector, from, sizeof(vector));
  return vector;
}

#if defined(__AVX2__) && !defined(__AVXVNNI__) && !defined(__AVX512VNNI__)
#define CONVOY_SHORT_SUMS
/// The sum of the two products in each half of a quad, which saturates.
__m256i short_sums(Words left, Words right) {
  return _mm256_maddubs_epi16(__m256i(left), __m256i(right));
}

void add_short_sums(Words& sums, __m256i halves) {
  asm("vpaddd %1, %0, %0" : "+x"(sums) : "x"(_mm256_madd_epi16(halves, _mm256_set1_epi16(1))));
}
#endif

/// Takes one quad, or two where four products fit in 16 bits. Their weights are `step` apart.
template <int ShortProducts>
void add_products(Words& sums, const uint8_t* quads, const int8_t* weights,
                  [[maybe_unused]] int64_t step) {
  const Words left = Words{} + load_vector<int32_t>(quads), right = load_vector<Words>(weights);
  // GCC 12 copies the sums about when this instruction comes from its intrinsic.
#ifdef __AVX512VNNI__
  asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(left), "v"(right));
#elif defined(__AVXVNNI__)
  asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums) : "x"(left), "x"(right));
#elif defined(__AVX2__)
  if constexpr (ShortProducts == 4) {
    const __m256i next =
        short_sums(Words{} + load_vector<int32_t>(quads + 4), load_vector<Words>(weights + step));
    add_short_sums(sums, _mm256_add_epi16(short_sums(left, right), next));
  } else if constexpr (ShortProducts == 2) {
    add_short_sums(sums, short_sums(left, right));
  } else {
    // Neither part of a byte is large enough to saturate.
    add_short_sums(sums, short_sums(left & ~0x7f7f7f7f, right));
    add_short_sums(sums, short_sums(left & 0x7f7f7f7f, right));
  }
#else
  // A product of two bytes fits in 16 bits, which every vector unit can multiply.
  using Shorts [[gnu::vector_size(sizeof(Words))]] = int16_t;
  using Bits [[gnu::vector_size(sizeof(Words))]] = uint16_t;
  const Shorts even = Shorts(Bits(left) & 255) * (Shorts(Bits(right) << 8) >> 8);
  const Shorts odd = Shorts(Bits(left) >> 8) * (Shorts(right) >> 8);
  for (const Words pairs : {Words(even), Words(odd)}) sums += (pairs >> 16) + (pairs << 16 >> 16);
#endif
}

template <int Rows, int Vectors, int ShortProducts>
void multiply_tile(const IntegerMultiplication& product, int64_t row, int64_t column,
                   const int8_t* right) {
  const std::array<int64_t, Rows> offsets = offsets_from<Rows>(product.left_rows, row);
  std::array<const uint8_t*, Rows> left;
  std::array<std::array<Words, Vectors>, Rows> sums;
  CONVOY_UNROLL
  for (int r = 0; r < Rows; ++r) {
    left[r] = product.left + offsets[r];
    CONVOY_UNROLL
    for (int v = 0; v < Vectors; ++v)
      sums[r][v] = load_vector<Words>(product.start + column + v * sum_lanes);
  }
  constexpr int64_t quads = ShortProducts == 4 ? 2 : 1;
  const int64_t right_step = 4 * product.width;
  int64_t run = 0;
  do {
    int64_t at = product.left_runs[run];
    const int64_t end = at + 4 * product.run_quads;
    do {
      CONVOY_UNROLL
      for (int r = 0; r < Rows; ++r) {
        CONVOY_UNROLL
        for (int v = 0; v < Vectors; ++v)
          add_products<ShortProducts>(sums[r][v], left[r] + at, right + v * sizeof(Words),
                                      right_step);
      }
      right += quads * right_step;
      at += 4 * quads;
    } while (at != end);
  } while (++run < product.runs);

  float* const result = product.result + row * product.result_step + column;
  const int64_t step = product.result_step;
  CONVOY_UNROLL
  for (int v = 0; v < Vectors; ++v) {
    const auto scale = load_vector<Results>(product.scale + column + v * sum_lanes);
    const auto bias = load_vector<Results>(product.bias + column + v * sum_lanes);
    CONVOY_UNROLL
    for (int r = 0; r < Rows; ++r) {
      const Results values = __builtin_convertvector(sums[r][v], Results) * scale + bias;
      std::memcpy(result + r * step + v * sum_lanes, &values, sizeof(values));
    }
  }
}

template <int Rows, int ShortProducts>
[[gnu::flatten, gnu::noinline]] void multiply_bytes(const IntegerMultiplication& product,
                                                    int64_t begin, int64_t end) {
  const int64_t panel_bytes = 4 * product.runs * product.run_quads * product.width;
  for (int64_t row = begin; row < end; row += Rows) {
    const int8_t* right = product.right;
    for (int64_t column = 0; column < product.columns; column += product.width) {
      const int64_t vectors = least(product.width, product.columns - column) / sum_lanes;
      with_constant<sum_vectors>(vectors, [&](auto count) {
        multiply_tile<Rows, count, ShortProducts>(product, row, column, right);
      });
      right += panel_bytes;
    }
  }
}

template <int MostRows, int ShortProducts>
void multiply_in_tiles(const IntegerMultiplication& product) {
  for_tile_sizes<MostRows>(product.rows, [&](auto rows, int64_t begin, int64_t end) {
    multiply_bytes<rows, ShortProducts>(product, begin, end);
  });
}

void multiply_integers(const IntegerMultiplication& product) {
#ifdef CONVOY_SHORT_SUMS
  // The second quad's weights take the registers of one row.
  if (product.short_products == 4) return multiply_in_tiles<sum_rows - 1, 4>(product);
  if (product.short_products == 1) return multiply_in_tiles<sum_rows, 1>(product);
#endif
  multiply_in_tiles<sum_rows, 2>(product);
}

}  // namespace

IntegerRoutines make_integer_routines() {
  return {int64_t{sum_lanes} * sum_vectors, tile_rows, speed, multiply_integers};
}

}  // namespace convoy::detail::cpu::CONVOY_ISA
