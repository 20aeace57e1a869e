#pragma once

#include <cmath>
#include <limits>

#include "kernels/convert.hpp"
#include "ops/reduce.hpp"

namespace convoy::detail {

/// A reduction's axes, split in two.
struct ReductionWalks {
  /// Offsets into x and into the result.
  Walk<2> kept;
  /// Offsets into x.
  Walk<1> reduced;

  ReductionWalks(const Reduction& op, const TensorType& x, const TensorType& y) {
    const AxisSet axes = op.reduced_axes(x);
    const Dims x_strides = x.strides();
    const Dims y_strides = y.strides();
    for (int position = x.rank() - 1; position >= 0; --position) {
      const int axis = stored_axis(x.rank(), position);
      const size_t dropped_before = op.keep_axes ? 0 : (axes << (max_rank - axis)).count();
      if (axes[axis]) {
        reduced.enclose(x.dim(axis), {x_strides[axis]});
      } else {
        kept.enclose(x.dim(axis), {x_strides[axis], y_strides[axis - dropped_before]});
      }
    }
  }
};

template <class Loops, class T>
void sum_over_axes(const Reduction& op, const Call& call, bool averages) {
  const ReductionWalks walks(op, call.input_types[0], call.output_types[0]);
  const double divisor = averages ? static_cast<double>(walks.reduced.size) : 1;
  const T* x = call.input<T>(0);
  auto* y = call.output<Compute<T>>();
  Loops::template reduce<double>(
      call, walks.kept.size, walks.reduced.size,
      [=] CONVOY_DEVICE(int64_t output, int64_t k) {
        return convert<double>(x[walks.kept.offsets(output)[0] + walks.reduced.offsets(k)[0]]);
      },
      [=] CONVOY_DEVICE(int64_t output, double sum) {
        y[walks.kept.offsets(output)[1]] = Compute<T>(sum / divisor);
      });
}

template <class Loops, class T>
void run_plain(const Sum& op, const Call& call) {
  sum_over_axes<Loops, T>(op, call, false);
}

template <class Loops, class T>
void run_plain(const Mean& op, const Call& call) {
  sum_over_axes<Loops, T>(op, call, true);
}

/// The largest of some values, and where the first such one is. NaN is larger than any number.
template <class T>
struct Largest {
  T value = -std::numeric_limits<T>::infinity();
  int64_t position = std::numeric_limits<int64_t>::max();

  CONVOY_HOST_DEVICE friend Largest operator+(Largest a, Largest b) {
    if (a.value == b.value || (std::isnan(a.value) && std::isnan(b.value))) {
      return a.position < b.position ? a : b;
    }
    return a.value > b.value || std::isnan(a.value) ? a : b;
  }
};

template <class Loops, class T, class Result>
void find_largest(const Reduction& op, const Call& call) {
  using Found = Largest<Compute<T>>;
  const ReductionWalks walks(op, call.input_types[0], call.output_types[0]);
  const T* x = call.input<T>(0);
  auto* y = call.output<Result>();
  Loops::template reduce<Found>(
      call, walks.kept.size, walks.reduced.size,
      [=] CONVOY_DEVICE(int64_t output, int64_t k) {
        return Found{x[walks.kept.offsets(output)[0] + walks.reduced.offsets(k)[0]], k};
      },
      [=] CONVOY_DEVICE(int64_t output, Found found) {
        y[walks.kept.offsets(output)[1]] =
            std::is_integral_v<Result> ? Result(found.position) : Result(found.value);
      });
}

template <class Loops, class T>
void run_plain(const Max& op, const Call& call) {
  find_largest<Loops, T, Compute<T>>(op, call);
}

template <class Loops, class T>
void run_plain(const ArgMax& op, const Call& call) {
  find_largest<Loops, T, int64_t>(op, call);
}

}  // namespace convoy::detail
