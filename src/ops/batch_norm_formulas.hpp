// The mathematics of batch norm, for plain and fused kernels alike.
#pragma once

#include "graph/portable.hpp"

namespace convoy::detail {

/// How many values there are, their mean, and the sum of their squared distances from it.
struct Moments {
  double count = 0;
  double mean = 0;
  double squares = 0;

  /// From the sums of x - pivot and of its square. With one of the values as the pivot, neither
  /// sum dwarfs the spread, however large the mean is.
  CONVOY_HOST_DEVICE static Moments around(double pivot, double count, double sum,
                                           double sum_of_squares) {
    if (count == 0) return {};
    const double squares = sum_of_squares - sum * sum / count;
    return {count, pivot + sum / count, squares < 0 ? 0 : squares};
  }

  /// The moments of both sets together (Chan, Golub and LeVeque).
  CONVOY_HOST_DEVICE friend Moments operator+(const Moments& a, const Moments& b) {
    const double count = a.count + b.count;
    if (count == 0) return {};
    const double gap = b.mean - a.mean;
    const double share = b.count / count;
    return {count, a.mean + gap * share, a.squares + b.squares + gap * gap * a.count * share};
  }
};

/// Where part `part` of `parts` begins, when `total` things are split evenly.
CONVOY_HOST_DEVICE constexpr int64_t part_begin(int64_t part, int64_t parts, int64_t total) {
  return total * part / parts;
}

/// One channel's entry in a tensor of statistics, [C, 3].
template <class T>
struct Statistics {
  T mean;
  T inverse_deviation;
  /// Zero for statistics that do not depend on x, which removes their terms from the gradient.
  T inverse_count;
};

/// One channel's forward map. By default it changes nothing.
template <class T>
struct ChannelMap {
  T mean{};
  T scale = T{} + 1;
  T shift{};

  CONVOY_HOST_DEVICE static ChannelMap of(const Statistics<T>& statistics, T weight, T bias) {
    return {statistics.mean, weight * statistics.inverse_deviation, bias};
  }
  CONVOY_HOST_DEVICE T operator()(T x) const { return (x - mean) * scale + shift; }
};

/// What the batch's statistics add to one channel's input gradient. By default, nothing.
template <class T>
struct ChannelCorrection {
  T offset{};
  T tilt{};

  CONVOY_HOST_DEVICE static ChannelCorrection of(const Statistics<T>& statistics, T bias_grad,
                                                 T weight_grad) {
    return {bias_grad * statistics.inverse_count,
            weight_grad * statistics.inverse_deviation * statistics.inverse_count};
  }
  /// dx = weight * r * (g - G / m - (x - mean) * r^2 * Q / m), where G is the sum of g, Q is the
  /// sum of g * (x - mean), and r is the inverse deviation.
  [[nodiscard]] CONVOY_HOST_DEVICE T input_grad(const ChannelMap<T>& map, T x, T g) const {
    return map.scale * (g - offset - (x - map.mean) * tilt);
  }
};

}  // namespace convoy::detail
