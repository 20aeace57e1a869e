// Simple passes over rows.
#include "cpu/vector/codings.hpp"

namespace convoy::detail::cpu::CONVOY_ISA {
namespace {

template <int Half = lanes / 2>
float sum_of_lanes(Floats x) {
  if constexpr (Half == 0) {
    return x[0];
  } else {
    return [&]<int... I>(std::integer_sequence<int, I...>) {
      return sum_of_lanes<Half / 2>(x + __builtin_shufflevector(x, x, (I ^ Half)...));
    }(std::make_integer_sequence<int, lanes>{});
  }
}

}  // namespace

[[gnu::flatten]] void transfer(const Rows& from, const Rows& to, int64_t rows, int64_t columns) {
  if (from.step == columns && to.step == columns) columns *= std::exchange(rows, 1);
  if (rows == 1 && from.coding == to.coding && !to.is_padded) {
    std::memcpy(to.data, from.data, columns * to.coding.element_bytes());
    return;
  }
  with_coding(from, [&](const auto source) {
    with_coding(to, [&](const auto target) {
      for (int64_t i = 0; i < rows; ++i)
        for_vectors(columns, [&](int64_t j, auto mover) {
          target.store(i, j, source.load(i, j, mover), mover);
        });
    });
  });
}

[[gnu::flatten]] void sum_rows(const float* x, int64_t rows, int64_t columns, float scale,
                               float* sums) {
  for (int64_t row = 0; row < rows; ++row, x += columns) {
    // Two sums take turns, since an addition takes longer than a load.
    Floats sum{}, other{};
    for_vectors(columns, [&](int64_t j, auto mover) {
      sum = std::exchange(other, sum + mover.load(x + j));
    });
    sums[row] = sum_of_lanes(sum + other) * scale;
  }
}

[[gnu::flatten]] void spread_rows(const float* values, int64_t rows, int64_t columns, float* y) {
  for (int64_t row = 0; row < rows; ++row, y += columns) {
    const Floats value = values[row] - Floats{};
    for_vectors(columns, [&](int64_t j, auto mover) { mover.store(y + j, value); });
  }
}

}  // namespace convoy::detail::cpu::CONVOY_ISA
