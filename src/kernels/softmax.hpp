#pragma once

#include <limits>

#include "kernels/call.hpp"
#include "ops/scalar_math.hpp"
#include "ops/softmax.hpp"

namespace convoy::detail {

/// What one element of a row's gradient is made from.
template <class T>
struct SoftmaxDerivative {
  bool logarithm;
  T y, dy;

  /// Its share of the row's total.
  [[nodiscard]] CONVOY_HOST_DEVICE T term() const { return logarithm ? dy : dy * y; }
  [[nodiscard]] CONVOY_HOST_DEVICE T dx(T total) const {
    return logarithm ? dy - exponential(y) * total : y * (dy - total);
  }
};

/// One site for each row.
inline Extents softmax_rows(const TensorType& x) {
  return {x.size() / SoftmaxRows::row_length(x), 1, 1, 1};
}

template <class Loops, class T>
void run_plain(const RowSoftmax& op, const Call& call) {
  using A = Compute<T>;
  const T* all_x = call.input<T>(0);
  T* all_y = call.output<T>();
  const int64_t length = SoftmaxRows::row_length(call.input_types[0]);
  Loops::for_each(
      call, softmax_rows(call.input_types[0]),
      [=] CONVOY_DEVICE(Site row) {
        const T* x = all_x + row.n * length;
        T* y = all_y + row.n * length;
        A largest = -std::numeric_limits<A>::infinity();
        for (int64_t k = 0; k < length; ++k) largest = x[k] > largest ? A(x[k]) : largest;
        double total = 0;
        for (int64_t k = 0; k < length; ++k) total += exponential(x[k] - largest);
        const A log_total = op.logarithm ? A(std::log(total)) : 0;
        for (int64_t k = 0; k < length; ++k) {
          const A shifted = x[k] - largest;
          y[k] = T(op.logarithm ? shifted - log_total : exponential(shifted) / A(total));
        }
      },
      16 * length);
}

template <class Loops, class T>
void run_plain(const RowSoftmaxGrad& op, const Call& call) {
  using A = Compute<T>;
  const T* y = call.input<T>(0);
  const T* dy = call.input<T>(1);
  T* dx = call.output<T>();
  const int64_t length = SoftmaxRows::row_length(call.input_types[0]);
  Loops::for_each(
      call, softmax_rows(call.input_types[0]),
      [=] CONVOY_DEVICE(Site row) {
        const auto derivative = [&](int64_t i) {
          return SoftmaxDerivative<A>{op.logarithm, y[i], dy[i]};
        };
        const int64_t first = row.n * length;
        double total = 0;
        for (int64_t i = first; i < first + length; ++i) total += derivative(i).term();
        for (int64_t i = first; i < first + length; ++i) dx[i] = T(derivative(i).dx(A(total)));
      },
      4 * length);
}

}  // namespace convoy::detail
