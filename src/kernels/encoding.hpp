#pragma once

#include "kernels/call.hpp"
#include "ops/encoding.hpp"

namespace convoy::detail {

template <class Loops, class T>
void run_plain(const Encoded&, const Call& call) {
  const T* x = call.input<T>(0);
  T* y = call.output<T>();
  Loops::for_each(call, call.output_types[0].size(), [=] CONVOY_DEVICE(int64_t i) { y[i] = x[i]; });
}

}  // namespace convoy::detail
