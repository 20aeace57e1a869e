#pragma once

#include "kernels/call.hpp"
#include "ops/binary.hpp"

namespace convoy::detail {

template <class Loops, class T, class Formula>
void combine_broadcast(const Call& call) {
  const TensorType& result = call.output_types[0];
  const T* a = call.input<T>(0);
  const T* b = call.input<T>(1);
  T* y = call.output<T>();
  const Walk<2> walk =
      walk_stored(result.shape, broadcast_strides(call.input_types[0], result.rank()),
                  broadcast_strides(call.input_types[1], result.rank()));
  Loops::for_each(call, walk, [=] CONVOY_DEVICE(int64_t i, Walk<2>::Offsets from) {
    y[i] = T(Formula::value(Compute<T>(a[from[0]]), Compute<T>(b[from[1]])));
  });
}

template <class Loops, class T, std::derived_from<Broadcasting> Formula>
void run_plain(const Formula&, const Call& call) {
  combine_broadcast<Loops, T, Formula>(call);
}

}  // namespace convoy::detail
