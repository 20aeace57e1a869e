#pragma once

#include "kernels/call.hpp"
#include "ops/binary.hpp"

namespace convoy::detail {

template <class Loops, class T, class Formula>
void combine_broadcast(const Call& call) {
  const TensorType& result = call.output_types[0];
  const Walk<2> walk =
      walk_stored(result.shape, broadcast_strides(call.input_types[0], result.rank()),
                  broadcast_strides(call.input_types[1], result.rank()));
  Loops::map(
      call, walk, call.output<T>(),
      [] CONVOY_DEVICE(Compute<T> a, Compute<T> b) { return Formula::value(a, b); },
      call.input<T>(0), call.input<T>(1));
}

template <class Loops, class T, std::derived_from<Broadcasting> Formula>
void run_plain(const Formula&, const Call& call) {
  combine_broadcast<Loops, T, Formula>(call);
}

}  // namespace convoy::detail
