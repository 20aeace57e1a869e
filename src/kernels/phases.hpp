#pragma once

#include "kernels/call.hpp"
#include "ops/phases.hpp"

namespace convoy::detail {

template <class T>
struct PhasesAt {
  Planes<const T> x;
  Size2 stride, padding;

  /// A row of a cell is one run of elements in memory.
  template <int Width>
  CONVOY_HOST_DEVICE auto operator()(const ChannelRun<Width>& run) const {
    const auto length = static_cast<int>(stride[1] * x.c);
    const int64_t top = run.i * stride[0] - padding[0];
    const int64_t left = (run.j * stride[1] - padding[1]) * x.c;
    auto values = x.zeros(run);
    int row = static_cast<int>(run.c) / length, place = static_cast<int>(run.c) % length;
    for (auto& value : values.values) {
      const int64_t i = top + row, along = left + place;
      if (row < stride[0] && i >= 0 && i < x.h && along >= 0 && along < x.w * x.c)
        value = x(run.n, along, i, 0);
      if (++place < length) continue;
      place = 0;
      ++row;
    }
    return values;
  }
};

template <class Loops, class T>
void run_plain(const SplitPhases& op, const Call& call) {
  const PhasesAt<T> phases{call.input_planes<T>(0), op.stride, op.padding};
  if constexpr (std::is_same_v<T, float>) {
    if (op.dtype == DType::bf16) return Loops::fill(call, call.output_planes<BFloat16>(), phases);
  }
  Loops::fill(call, call.output_planes<T>(), phases);
}

template <class Loops, class T>
void run_plain(const JoinPhases& op, const Call& call) {
  const auto x = call.input_planes<T>(0);
  const auto y = call.output_planes<T>();
  Loops::for_each(call, y, [=, stride = op.stride] CONVOY_DEVICE(Site at) {
    const int64_t phase = at.i % stride[0] * stride[1] + at.j % stride[1];
    y.store(at, x(at.n, phase * y.c + at.c, at.i / stride[0], at.j / stride[1]));
  });
}

}  // namespace convoy::detail
