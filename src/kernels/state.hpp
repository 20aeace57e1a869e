#pragma once

#include "kernels/call.hpp"
#include "ops/state.hpp"

namespace convoy::detail {

/// Counted in bytes, so that one launch serves tensors of every type.
struct CommittedTensor {
  int64_t size;
  const uint8_t* from;
  uint8_t* to;
};

template <class Loops>
void run_plain(const Commit&, const Call& call) {
  const auto* finite = call.input<int32_t>(0);
  const auto item_at = [&](size_t k) {
    return CommittedTensor{call.output_types[k].bytes(), call.input<uint8_t>(2 + 2 * k),
                           call.output<uint8_t>(k)};
  };
  Loops::for_each_span(call, call.output_types.size(), item_at,
                       [=] CONVOY_DEVICE(const CommittedTensor& item, Span span) {
                         if (*finite == 0) return;
                         const uint8_t* __restrict__ from = item.from;
                         uint8_t* __restrict__ to = item.to;
                         CONVOY_SIMD()
                         for (int64_t i = span.begin; i < span.end; i += span.step) to[i] = from[i];
                       });
}

template <class Loops>
void run_plain(const AdvanceClock&, const Call& call) {
  auto* clock = call.output<int64_t>();
  Loops::for_each(call, 1, [=] CONVOY_DEVICE(int64_t) { ++clock[1]; });
}

template <class Loops, class T>
void run_plain(const TallyStep&, const Call& call) {
  const T* loss = call.input<T>(0);
  const auto* finite = call.input<int32_t>(1);
  auto* tally = call.output<double>();
  Loops::for_each(call, 1, [=] CONVOY_DEVICE(int64_t) {
    if (*finite != 0) {
      tally[TallyStep::loss_sum] += convert<double>(*loss);
      tally[TallyStep::finite_steps] += 1;
      tally[TallyStep::current_failures] = 0;
    } else if (++tally[TallyStep::current_failures] > tally[TallyStep::longest_failures]) {
      tally[TallyStep::longest_failures] = tally[TallyStep::current_failures];
    }
  });
}

}  // namespace convoy::detail
