#pragma once

#include "kernels/call.hpp"
#include "ops/convert.hpp"

namespace convoy::detail {

struct Unchanged {
  template <class T>
  CONVOY_HOST_DEVICE T operator()(T value) const {
    return value;
  }
};

/// Fills the result, in its stored order, from the first operand's offsets along `walk`.
template <class Loops, class To, class From>
void gather_along(const Call& call, const Walk<1>& walk, int64_t first = 0) {
  Loops::map(call, walk, call.output<To>(), Unchanged{}, call.input<From>(0) + first);
}

/// The same for elements of any type that only move.
template <class Loops>
void move_along(const Call& call, const Walk<1>& walk, int64_t first = 0) {
  visit_width(call.input_types[0].dtype, [&]<class T>(std::type_identity<T>) {
    gather_along<Loops, T, T>(call, walk, first);
  });
}

template <class Loops>
void run_plain(const Convert& op, const Call& call) {
  const TensorType& x = call.input_types[0];
  const Walk<1> walk = walk_stored(x.shape, x.strides());
  if (x.dtype == op.dtype) return move_along<Loops>(call, walk);
  visit_dtype(op.dtype, [&]<class To>(std::type_identity<To>) {
    visit_dtype(x.dtype, [&]<class From>(std::type_identity<From>) {
      if constexpr (!std::is_same_v<To, From>) gather_along<Loops, To, From>(call, walk);
    });
  });
}

struct NarrowedTensor {
  int64_t size;
  const float* from;
  BFloat16* to;
};

template <class Loops>
void run_plain(const NarrowAll&, const Call& call) {
  const auto item_at = [&](size_t k) {
    return NarrowedTensor{call.input_types[k].size(), call.input<float>(k),
                          call.output<BFloat16>(k)};
  };
  Loops::for_each_span(call, call.input_types.size(), item_at,
                       [] CONVOY_DEVICE(const NarrowedTensor& item, Span span) {
                         const float* __restrict__ from = item.from;
                         BFloat16* __restrict__ to = item.to;
                         CONVOY_SIMD()
                         for (int64_t i = span.begin; i < span.end; i += span.step) {
                           to[i] = BFloat16(from[i]);
                         }
                       });
}

}  // namespace convoy::detail
