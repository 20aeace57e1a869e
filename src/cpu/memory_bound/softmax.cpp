// Softmax on a few rows at a time, whose exponentials are one flat loop however short a row is.
#include "kernels/softmax.hpp"

#include "cpu/kernels.hpp"
#include "cpu/memory_bound/rows.hpp"
#include "cpu/threads.hpp"

namespace convoy::detail::cpu {
namespace {

constexpr int64_t most_rows = 64;
constexpr int64_t enough_floats = 1024;

void softmax_of_rows(bool logarithm, const float* x, float* y, int64_t rows, int64_t length) {
  std::array<float, most_rows> largest;
  for (int64_t row = 0, at = 0; row < rows; ++row, at += length) {
    const float top = reduce_row<Maximizing>(length, [&](int64_t k) { return x[at + k]; });
    largest[row] = top;
    CONVOY_SIMD()
    for (int64_t k = at; k < at + length; ++k) y[k] = x[k] - top;
  }
  CONVOY_SIMD()
  for (int64_t k = 0; k < rows * length; ++k) y[k] = exponential(y[k]);
  for (int64_t row = 0, at = 0; row < rows; ++row, at += length) {
    const double total = reduce_row<Summing<double>>(length, [&](int64_t k) { return y[at + k]; });
    const auto divisor = static_cast<float>(total);
    const float log_total = logarithm ? std::log(divisor) : 0;
    const float top = largest[row];
    CONVOY_SIMD()
    for (int64_t k = at; k < at + length; ++k) {
      const float logged = x[k] - top - log_total;
      const float share = y[k] / divisor;
      y[k] = logarithm ? logged : share;
    }
  }
}

void run_softmax(const RowSoftmax& op, const Call& call) {
  const int64_t length = SoftmaxRows::row_length(call.input_types[0]);
  const int64_t step = std::min(ceil_div(enough_floats, length), most_rows);
  vectorized_for(call.input_types[0].size() / length, 16 * length, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; row += step) {
      softmax_of_rows(op.logarithm, call.input<float>(0) + row * length,
                      call.output<float>() + row * length, std::min(step, end - row), length);
    }
  });
}

template <bool Logarithm>
void differentiate_rows(const Call& call) {
  const int64_t length = SoftmaxRows::row_length(call.input_types[0]);
  vectorized_for(call.input_types[0].size() / length, 4 * length, [&](int64_t begin, int64_t end) {
    for (int64_t at = begin * length; at < end * length; at += length) {
      const float* y = call.input<float>(0) + at;
      const float* dy = call.input<float>(1) + at;
      float* dx = call.output<float>() + at;
      const auto derivative = [&](int64_t k) {
        return SoftmaxDerivative<float>{Logarithm, y[k], dy[k]};
      };
      const auto total = static_cast<float>(
          reduce_row<Summing<double>>(length, [&](int64_t k) { return derivative(k).term(); }));
      const auto dx_at = [&](int64_t k) { return derivative(k).dx(total); };
      CONVOY_SIMD()
      for (int64_t k = 0; k < length; ++k) dx[k] = dx_at(k);
    }
  });
}

}  // namespace

void add_softmax_kernels(KernelTable& table) {
  add_vectorized<RowSoftmax>(table, run_softmax);
  add_vectorized<RowSoftmaxGrad>(table, [](const RowSoftmaxGrad& op, const Call& call) {
    op.logarithm ? differentiate_rows<true>(call) : differentiate_rows<false>(call);
  });
}

}  // namespace convoy::detail::cpu
