#pragma once

#include "kernels/call.hpp"
#include "ops/unary.hpp"

namespace convoy::detail {

template <class Loops, class T, class Formula>
void run_plain(const Unary<Formula>& op, const Call& call) {
  const Formula formula = op;
  const T* x = call.input<T>(0);
  T* y = call.output<T>();
  Loops::for_each(call, call.output_types[0].size(),
                  [=] CONVOY_DEVICE(int64_t i) { y[i] = T(formula.value(Compute<T>(x[i]))); });
}

template <class Loops, class T, class Formula>
void run_plain(const UnaryGrad<Formula>& op, const Call& call) {
  const Formula formula = op;
  const T* x = call.input<T>(0);
  const T* dy = call.input<T>(1);
  T* dx = call.output<T>();
  Loops::for_each(call, call.output_types[0].size(), [=] CONVOY_DEVICE(int64_t i) {
    dx[i] = T(dy[i] * formula.slope(Compute<T>(x[i])));
  });
}

}  // namespace convoy::detail
