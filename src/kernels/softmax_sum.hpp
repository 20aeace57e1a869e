#pragma once

#include <limits>

#include "ops/scalar_math.hpp"

namespace convoy::detail {

/// A sum of exponentials, kept relative to the largest exponent so that it cannot overflow.
template <class T>
struct SoftmaxSum {
  T largest = std::numeric_limits<T>::lowest();
  T scaled = 0;

  CONVOY_HOST_DEVICE static SoftmaxSum of(T x) { return {x, 1}; }

  CONVOY_HOST_DEVICE friend SoftmaxSum operator+(SoftmaxSum a, SoftmaxSum b) {
    if (a.largest < b.largest) {
      return {b.largest, b.scaled + a.scaled * exponential(a.largest - b.largest)};
    }
    return {a.largest, a.scaled + b.scaled * exponential(b.largest - a.largest)};
  }
};

}  // namespace convoy::detail
