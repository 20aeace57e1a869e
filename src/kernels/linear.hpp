#pragma once

#include "kernels/call.hpp"
#include "ops/linear.hpp"

namespace convoy::detail {

/// It serves a stack of matrices too.
template <class Loops, class T>
void run_plain(const Matmul& op, const Call& call) {
  const T* a = call.input<T>(0);
  const T* b = call.input<T>(1);
  const TensorType& result = call.output_types[0];
  const int64_t rows = last_matrix(result).dim(0);
  const int64_t columns = last_matrix(result).dim(1);
  const Planes<T> y{{result.rank() == 3 ? result.dim(0) : 1, columns, rows, 1}, call.output<T>()};
  const int64_t inner = last_matrix(call.input_types[0]).dim(op.transpose_a ? 0 : 1);
  const int64_t a_row = op.transpose_a ? 1 : inner;
  const int64_t a_step = op.transpose_a ? rows : 1;
  const int64_t b_column = op.transpose_b ? inner : 1;
  const int64_t b_step = op.transpose_b ? 1 : columns;
  Loops::for_each(
      call, y,
      [=] CONVOY_DEVICE(Site at) {
        const T* row = a + at.n * rows * inner + at.i * a_row;
        const T* column = b + at.n * inner * columns + at.c * b_column;
        double sum = 0;
        for (int64_t k = 0; k < inner; ++k)
          sum += convert<double>(row[k * a_step]) * column[k * b_step];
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
