// Reduces a row of floats in a fixed number of lanes, so that the order of the sum is fixed too.
#pragma once

#include <array>
#include <limits>

#include "ops/pooling.hpp"

namespace convoy::detail::cpu {

template <class T>
struct Summing {
  using Total = T;
  static constexpr T start = 0;
  static T combine(T total, T value) { return total + value; }
};

struct Maximizing {
  using Total = float;
  static constexpr float start = -std::numeric_limits<float>::infinity();
  static float combine(float best, float value) { return beats(value, best) ? value : best; }
};

template <class Reducing, class Term>
typename Reducing::Total reduce_row(int64_t length, const Term& term) {
  using Total = typename Reducing::Total;
  constexpr int64_t lanes = 16;
  Total total = Reducing::start;
  int64_t next = 0;
  if (length >= lanes) {
    std::array<Total, lanes> totals;
    totals.fill(Reducing::start);
    for (; next + lanes <= length; next += lanes) {
      CONVOY_SIMD()
      for (int64_t k = 0; k < lanes; ++k) totals[k] = Reducing::combine(totals[k], term(next + k));
    }
    CONVOY_SIMD()
    for (int64_t k = 0; k < 4; ++k) {
      totals[k] = Reducing::combine(Reducing::combine(totals[k], totals[k + 4]),
                                    Reducing::combine(totals[k + 8], totals[k + 12]));
    }
    total = Reducing::combine(Reducing::combine(totals[0], totals[1]),
                              Reducing::combine(totals[2], totals[3]));
  }
  for (; next < length; ++next) total = Reducing::combine(total, term(next));
  return total;
}

}  // namespace convoy::detail::cpu
