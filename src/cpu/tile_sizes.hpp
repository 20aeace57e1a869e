// What the routines of src/cpu/vector/ and src/cpu/integers/ share.
#pragma once

#include <array>
#include <type_traits>

#include "cpu/routines.hpp"
#include "graph/portable.hpp"

namespace convoy::detail::cpu::CONVOY_ISA {

inline int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

/// Calls `body` with `count`, which is at most Most, as a constant.
template <int Most, class Body>
void with_constant(int64_t count, const Body& body) {
  if constexpr (Most > 1) {
    if (count < Most) return with_constant<Most - 1>(count, body);
  }
  body(std::integral_constant<int, Most>{});
}

/// Cuts rows into tiles of Most, and calls `body(size, begin, end)` on each run of tiles that have
/// one constant size. A tile of very few rows would wait on its own sums, so the last two share
/// what is left.
template <int Most, class Body>
void for_tile_sizes(int64_t rows, const Body& body) {
  const int64_t spare = rows % Most;
  const int64_t shared = spare > 0 && spare < 4 && rows > Most ? spare + Most : spare;
  int64_t row = rows - shared;
  if (row > 0) body(std::integral_constant<int, Most>{}, 0, row);
  while (row < rows) {
    const int64_t count = rows - row > Most ? (shared + 1) / 2 : rows - row;
    with_constant<Most>(count, [&](auto size) { body(size, row, row + count); });
    row += count;
  }
}

template <int Rows>
std::array<int64_t, Rows> offsets_from(const Offsets& offsets, int64_t first) {
  std::array<int64_t, Rows> found;
  if (offsets.list) {
    CONVOY_UNROLL
    for (int r = 0; r < Rows; ++r) found[r] = offsets.list[first + r];
  } else {
    CONVOY_UNROLL
    for (int r = 0; r < Rows; ++r) found[r] = (first + r) * offsets.step;
  }
  return found;
}

}  // namespace convoy::detail::cpu::CONVOY_ISA
