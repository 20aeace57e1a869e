// Moves matrices into panels, and sums out to their destination.
#include <cstring>

#include "cpu/vector/floats.hpp"

namespace convoy::detail::cpu::CONVOY_ISA {
namespace {

using Quad [[gnu::vector_size(4 * sizeof(float))]] = float;

/// Four floats from each of Count places, side by side.
template <int Count>
auto load_quads(const float* from, int64_t step) {
  if constexpr (Count == 1) {
    Quad quad;
    std::memcpy(&quad, from, sizeof(quad));
    return quad;
  } else {
    return [&]<int... I>(std::integer_sequence<int, I...>) {
      return __builtin_shufflevector(load_quads<Count / 2>(from, step),
                                     load_quads<Count / 2>(from + Count / 2 * step, step), I...);
    }(std::make_integer_sequence<int, 4 * Count>{});
  }
}

/// In each quad, takes the floats at four positions, where a's are 0 to 3 and b's are 4 to 7.
template <int... Positions>
Floats mix_quads(Floats a, Floats b) {
  static constexpr std::array positions{(Positions % 4 + Positions / 4 * lanes)...};
  return [&]<int... I>(std::integer_sequence<int, I...>) {
    return __builtin_shufflevector(a, b, (I / 4 * 4 + positions[I % 4])...);
  }(std::make_integer_sequence<int, lanes>{});
}

/// Four rows of one vector's columns, each of which is contiguous in the source.
void transpose_four_rows(const float* from, int64_t column_step, float* to, int64_t row_step) {
  std::array<Floats, 4> in;
  CONVOY_UNROLL
  for (int k = 0; k < 4; ++k)
    in[k] = load_quads<lanes / 4>(from + k * column_step, 4 * column_step);
  const std::array low{mix_quads<0, 4, 1, 5>(in[0], in[1]), mix_quads<0, 4, 1, 5>(in[2], in[3])};
  const std::array high{mix_quads<2, 6, 3, 7>(in[0], in[1]), mix_quads<2, 6, 3, 7>(in[2], in[3])};
  Whole::store(to, mix_quads<0, 1, 4, 5>(low[0], low[1]));
  Whole::store(to + row_step, mix_quads<2, 3, 6, 7>(low[0], low[1]));
  Whole::store(to + 2 * row_step, mix_quads<0, 1, 4, 5>(high[0], high[1]));
  Whole::store(to + 3 * row_step, mix_quads<2, 3, 6, 7>(high[0], high[1]));
}

void pack_transposed(Matrix from, int64_t rows, int64_t columns, WritablePanels to) {
  PanelCursor cursor(to);
  for (int64_t column = 0; column < columns; column += lanes) {
    const float* source = from.data + column * from.column_step;
    float* target = cursor.next();
    const int64_t count = least(lanes, columns - column);
    int64_t row = 0;
    for (; count == lanes && row + 4 <= rows; row += 4)
      transpose_four_rows(source + row, from.column_step, target + row * to.row_step, to.row_step);
    for (; row < rows; ++row) {
      Whole::store(target + row * to.row_step, Floats{});
      for (int64_t k = 0; k < count; ++k)
        target[row * to.row_step + k] = source[k * from.column_step + row];
    }
  }
}

}  // namespace

[[gnu::flatten]] void pack(Matrix from, int64_t rows, int64_t columns, WritablePanels to) {
  if (from.column_step != 1) return pack_transposed(from, rows, columns, to);
  // A narrow matrix goes by columns, which leaves the inner loop nothing to decide.
  if (columns <= to.width) {
    return for_vectors(columns, [&](int64_t column, auto mover) {
      for (int64_t row = 0; row < rows; ++row)
        Whole::store(to.data + row * to.row_step + column,
                     mover.load(from.data + row * from.row_step + column));
    });
  }
  for (int64_t row = 0; row < rows; ++row) {
    PanelCursor cursor(to.moved(row * to.row_step));
    for_vectors(columns, [&](int64_t column, auto mover) {
      Whole::store(cursor.next(), mover.load(from.data + row * from.row_step + column));
    });
  }
}

[[gnu::flatten]] void deliver(Matrix sums, int64_t rows, int64_t columns, const Destination& to,
                              int64_t to_row_step) {
  const Destination local = to;
  if (!to.bias && sums.row_step == columns && to_row_step == columns)
    columns *= std::exchange(rows, 1);
  for (int64_t row = 0; row < rows; ++row) {
    for_vectors(columns, [&](int64_t column, auto mover) {
      deliver_vector(mover.load(sums.data + row * sums.row_step + column), local, row * to_row_step,
                     column, mover);
    });
  }
}

}  // namespace convoy::detail::cpu::CONVOY_ISA
