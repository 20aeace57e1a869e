#pragma once

#include <cmath>

#include "kernels/call.hpp"
#include "ops/response_norm.hpp"

namespace convoy::detail {

/// Finds the channels at an element's place. They are adjacent, but a row apart in [N, C, L].
template <class T>
struct ResponseInput {
  using A = Compute<T>;
  ResponseWindow op;
  const T* x;
  int64_t channels, stride, partition_width;

  ResponseInput(const ResponseWindow& window, const Call& call)
      : op(window),
        x(call.input<T>(0)),
        channels(call.input_types[0].dim(1)),
        stride(call.input_types[0].strides()[1]),
        partition_width(channels / op.partitions) {}

  /// As pictures one row high, whose columns are the channels. That is cheaper to walk than x.
  [[nodiscard]] Extents sites(const Call& call) const {
    return {call.input_types[0].size() / (channels * stride), stride, 1, channels};
  }
  [[nodiscard]] CONVOY_HOST_DEVICE int64_t index(const Site& at, int64_t channel) const {
    return at.index + (channel - at.j) * stride;
  }
  [[nodiscard]] CONVOY_HOST_DEVICE A denominator(const Site& at, int64_t channel) const {
    const Range window = op.around(channel, partition_width);
    A squares = 0;
    for (int64_t k = window.begin; k < window.end; ++k) {
      const A value = x[index(at, k)];
      squares += value * value;
    }
    return A(op.kappa) + A(op.alpha) * squares;
  }
};

template <class Loops, class T>
void run_plain(const ResponseNorm& op, const Call& call) {
  using A = Compute<T>;
  const ResponseInput<T> input(op, call);
  T* y = call.output<T>(0);
  Loops::for_each(
      call, input.sites(call),
      [=] CONVOY_DEVICE(Site at) {
        y[at.index] = T(input.x[at.index] * std::pow(input.denominator(at, at.j), A(-op.beta)));
      },
      32);
}

/// dx[c] = dy[c] D[c]^-beta - 2 alpha beta x[c] sum(dy[k] x[k] D[k]^(-beta - 1)), over the window
/// of c.
template <class Loops, class T>
void run_plain(const ResponseNormGrad& op, const Call& call) {
  using A = Compute<T>;
  const ResponseInput<T> input(op, call);
  const T* dy = call.input<T>(1);
  T* dx = call.output<T>();
  Loops::for_each(
      call, input.sites(call),
      [=] CONVOY_DEVICE(Site at) {
        const Range window = op.around(at.j, input.partition_width);
        A direct = 0;
        A shared = 0;
        for (int64_t k = window.begin; k < window.end; ++k) {
          const int64_t index = input.index(at, k);
          const A denominator = input.denominator(at, k);
          const A scaled = A(dy[index]) * std::pow(denominator, A(-op.beta));
          if (k == at.j) direct = scaled;
          shared += scaled * A(input.x[index]) / denominator;
        }
        dx[at.index] = T(direct - A(2 * op.alpha * op.beta) * input.x[at.index] * shared);
      },
      128);
}

}  // namespace convoy::detail
