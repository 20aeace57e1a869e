#pragma once

#include "kernels/call.hpp"
#include "ops/linear.hpp"

namespace convoy::detail {

template <class Loops, class T>
void run_plain(const Matmul& op, const Call& call) {
  const T* a = call.input<T>(0);
  const T* b = call.input<T>(1);
  const Planes<T> y = call.output_planes<T>();
  const int64_t inner = call.input_types[0].dim(op.transpose_a ? 0 : 1);
  const int64_t a_row = op.transpose_a ? 1 : inner;
  const int64_t a_step = op.transpose_a ? y.n : 1;
  const int64_t b_column = op.transpose_b ? inner : 1;
  const int64_t b_step = op.transpose_b ? 1 : y.c;
  Loops::for_each(
      call, y,
      [=] CONVOY_DEVICE(Site at) {
        double sum = 0;
        for (int64_t k = 0; k < inner; ++k) {
          sum += convert<double>(a[at.n * a_row + k * a_step]) * b[at.c * b_column + k * b_step];
        }
        y.store(at, sum);
      },
      inner);
}

template <class Loops, class T>
void run_plain(const BiasAdd&, const Call& call) {
  const T* x = call.input<T>(0);
  const auto* bias = call.input<Compute<T>>(1);
  const Planes<T> y = call.output_planes<T>();
  Loops::for_each(call, y, [=] CONVOY_DEVICE(Site at) { y.store(at, x[at.index] + bias[at.c]); });
}

}  // namespace convoy::detail
