#pragma once

#include "kernels/call.hpp"
#include "ops/quantization.hpp"

namespace convoy::detail {

template <class Loops>
void run_plain(const Dequantize&, const Call& call) {
  const auto* levels = call.input<uint8_t>(0);
  const auto* scales = call.input<float>(1);
  auto* y = call.output<float>();
  const int64_t size = call.output_types[0].size();
  const int64_t each = size / call.output_types[0].dim(0);
  Loops::for_each(call, size, [=] CONVOY_DEVICE(int64_t i) {
    y[i] = static_cast<float>(levels[i] - Dequantize::zero_point) * scales[i / each];
  });
}

}  // namespace convoy::detail
