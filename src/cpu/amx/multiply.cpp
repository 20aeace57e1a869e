// The product of bytes on Intel's matrix unit. Each of its eight registers is a *tile* of up to 16
// rows: four hold sums, two the left matrix and two the weights.
//
// The rules of src/cpu/vector/floats.hpp on inline functions hold here too.
#include <immintrin.h>

#include <cstring>

#include "cpu/tile_sizes.hpp"

namespace convoy::detail::cpu::CONVOY_ISA {
namespace {

constexpr int side = 16, row_bytes = 4 * side;

using Words [[gnu::vector_size(row_bytes), gnu::aligned(alignof(int32_t))]] = int32_t;
using Results [[gnu::vector_size(row_bytes), gnu::aligned(alignof(float))]] = float;
using SumTile = std::array<int32_t, size_t{side} * side>;

/// What ldtilecfg reads.
struct alignas(64) TileShapes {
  uint8_t palette = 1;
  std::array<uint8_t, 15> reserved{};
  std::array<uint16_t, 16> bytes{};
  std::array<uint8_t, 16> rows{};
};

/// Another library may have shaped the tiles since the last call, and asking is cheaper than
/// setting. GCC 12's intrinsics tell the compiler of only the first eight bytes.
void shape_tiles(int height, int quads) {
  TileShapes wanted, present;
  for (int tile = 0; tile < 8; ++tile) {
    wanted.bytes[tile] = tile == 4 || tile == 5 ? 4 * quads : row_bytes;
    wanted.rows[tile] = tile < 6 ? height : quads;
  }
  asm volatile("sttilecfg %0" : "=m"(present));
  if (std::memcmp(&wanted, &present, sizeof(wanted)) != 0)
    asm volatile("ldtilecfg %0" : : "m"(wanted));
}

/// A tile's rows are evenly spaced. So where it runs over the end of a picture's line, some are no
/// rows of the left matrix, and their sums are dropped.
struct RowTile {
  int64_t offset, begin, end;
  /// In the tile, of the rows from `begin` to `end`.
  std::array<uint8_t, side> places;

  /// It takes as many rows from `row` on as it can, and reads nothing past the matrix's last.
  RowTile(const IntegerMultiplication& product, int64_t row, int height)
      : offset(product.left_rows[least(row, product.rows - 1)]), begin(row), end(row), places{} {
    const Offsets& rows = product.left_rows;
    while (offset + (height - 1) * rows.step > rows[product.rows - 1]) offset -= rows.step;
    for (int place = 0; place < height && end < product.rows; ++place) {
      if (rows[end] == offset + place * rows.step) places[end++ - begin] = place;
    }
  }
};

/// As even as can be, and low enough to lie between the first row and the last.
int tile_height(const IntegerMultiplication& product) {
  const Offsets& rows = product.left_rows;
  const int64_t places = (rows[product.rows - 1] - rows[0]) / rows.step + 1;
  const int64_t tiles = (places + side - 1) / side;
  // A later line's rows may lie between the places of the first's.
  if (rows.list && tiles == 1 && places > 1) return static_cast<int>(places - 1);
  return static_cast<int>((places + tiles - 1) / tiles);
}

void deliver(const IntegerMultiplication& product, const SumTile& sums, const RowTile& rows,
             int64_t column) {
  const Words start = *reinterpret_cast<const Words*>(product.start + column);
  const Results scale = *reinterpret_cast<const Results*>(product.scale + column);
  const Results bias = *reinterpret_cast<const Results*>(product.bias + column);
  const int64_t step = product.result_step, count = rows.end - rows.begin;
  float* to = product.result + rows.begin * step + column;
  for (int64_t i = 0; i < count; ++i, to += step) {
    const Words row = *reinterpret_cast<const Words*>(&sums[size_t{side} * rows.places[i]]);
    *reinterpret_cast<Results*>(to) = __builtin_convertvector(start + row, Results) * scale + bias;
  }
}

template <bool Tall, bool Wide>
void deliver_tiles(const IntegerMultiplication& product, const RowTile& upper, const RowTile& lower,
                   int64_t column) {
  alignas(row_bytes) std::array<SumTile, 4> sums;
  _tile_stored(0, &sums[0], row_bytes);
  if (Wide) _tile_stored(1, &sums[1], row_bytes);
  if (Tall) _tile_stored(2, &sums[2], row_bytes);
  if (Tall && Wide) _tile_stored(3, &sums[3], row_bytes);
  deliver(product, sums[0], upper, column);
  if (Wide) deliver(product, sums[1], upper, column + side);
  if (Tall) deliver(product, sums[2], lower, column);
  if (Tall && Wide) deliver(product, sums[3], lower, column + side);
}

/// Asks for the caller's next weights, a few lines of the cache with each step along the depth.
struct Prefetcher {
  const int8_t *at, *end;
  int64_t lines;

  void advance() {
    for (int64_t i = 0; i < lines && at < end; ++i, at += 64) __builtin_prefetch(at, 0, 2);
  }
};

template <bool Tall, bool Wide>
[[gnu::flatten]] void multiply_tiles(const IntegerMultiplication& product, const RowTile& upper,
                                     const RowTile& lower, int64_t column, int quads,
                                     Prefetcher& prefetcher) {
  const int64_t left_step = product.left_rows.step, right_step = 4 * product.width;
  const auto weights_of = [&](int64_t first) {
    const int64_t within = first % product.width;
    return product.right + 4 * ((first - within) * product.runs * product.run_quads + within);
  };
  const int8_t *first = weights_of(column), *second = weights_of(column + side);
  _tile_zero(0);
  _tile_zero(1);
  _tile_zero(2);
  _tile_zero(3);
  for (int64_t run = 0; run < product.runs; ++run) {
    const uint8_t* left = product.left + product.left_runs[run];
    for (int64_t quad = 0; quad < product.run_quads; quad += quads) {
      _tile_loadd(4, left + upper.offset + 4 * quad, left_step);
      _tile_stream_loadd(6, first, right_step);
      _tile_dpbusd(0, 4, 6);
      if (Wide) _tile_stream_loadd(7, second, right_step);
      if (Wide) _tile_dpbusd(1, 4, 7);
      if (Tall) _tile_loadd(5, left + lower.offset + 4 * quad, left_step);
      if (Tall) _tile_dpbusd(2, 5, 6);
      if (Tall && Wide) _tile_dpbusd(3, 5, 7);
      first += quads * right_step;
      second += quads * right_step;
      // A tile cannot be loaded while it is in use, so a wait for the second cache is not hidden.
      for (int64_t at = quads * right_step; at < 2 * right_step * quads; at += right_step) {
        __builtin_prefetch(first + at);
        if (Wide) __builtin_prefetch(second + at);
      }
      prefetcher.advance();
    }
  }
  deliver_tiles<Tall, Wide>(product, upper, lower, column);
}

template <bool Tall>
void multiply_rows(const IntegerMultiplication& product, const RowTile& upper, const RowTile& lower,
                   int quads, Prefetcher& prefetcher) {
  int64_t column = 0;
  for (; column + side < product.columns; column += 2 * side)
    multiply_tiles<Tall, true>(product, upper, lower, column, quads, prefetcher);
  if (column < product.columns)
    multiply_tiles<Tall, false>(product, upper, lower, column, quads, prefetcher);
}

/// The most that divides a run, since all steps along the depth have one shape.
int quads_at_once(int64_t run_quads) {
  int quads = side;
  while (run_quads % quads != 0) --quads;
  return quads;
}

void multiply_integers(const IntegerMultiplication& product) {
  constexpr int64_t most_lines = 32;
  const int height = tile_height(product), quads = quads_at_once(product.run_quads);
  shape_tiles(height, quads);
  const int64_t steps = (product.rows + 2 * side - 1) / (2 * side) *
                        ((product.columns + 2 * side - 1) / (2 * side)) * product.runs *
                        product.run_quads / quads;
  Prefetcher prefetcher{product.next, product.next + product.next_size,
                        least(product.next_size / (64 * steps) + 1, most_lines)};
  for (int64_t row = 0; row < product.rows;) {
    const RowTile upper(product, row, height), lower(product, upper.end, height);
    if (lower.begin < lower.end) {
      multiply_rows<true>(product, upper, lower, quads, prefetcher);
    } else {
      multiply_rows<false>(product, upper, lower, quads, prefetcher);
    }
    row = lower.end;
  }
}

}  // namespace

/// A step along the depth costs the same for any number of quads, and so does storing the sums.
bool gains_on(int64_t runs, int64_t run_quads) {
  return quads_at_once(run_quads) >= 4 && runs * run_quads >= 12;
}

IntegerRoutines make_integer_routines() {
  return {
      .widest_panel = 2 * side, .tile_rows = 2 * side, .speed = 512, .multiply = multiply_integers};
}

}  // namespace convoy::detail::cpu::CONVOY_ISA
