#pragma once

#include "kernels/call.hpp"
#include "ops/unary.hpp"

namespace convoy::detail {

template <class Loops, class T, class Formula>
void run_plain(const Unary<Formula>& op, const Call& call) {
  const Formula formula = op;
  Loops::map(
      call, call.output_types[0].size(), call.output<T>(),
      [=] CONVOY_DEVICE(Compute<T> x) { return formula.value(x); }, call.input<T>(0));
}

template <class Loops, class T, class Formula>
void run_plain(const UnaryGrad<Formula>& op, const Call& call) {
  const Formula formula = op;
  Loops::map(
      call, call.output_types[0].size(), call.output<T>(),
      [=] CONVOY_DEVICE(Compute<T> x, Compute<T> dy) { return dy * formula.derivative(x); },
      call.input<T>(0), call.input<T>(1));
}

}  // namespace convoy::detail
