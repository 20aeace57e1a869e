#pragma once

#include "kernels/call.hpp"
#include "ops/collective.hpp"

namespace convoy::detail {

template <class T>
struct BucketPart {
  int64_t size;
  const void* from;
  T* to;
  bool is_narrow = false;
};

inline int64_t offset_in_bucket(const Types& parts, size_t part) {
  int64_t offset = 0;
  for (size_t k = 0; k < part; ++k) offset += parts[k].size();
  return offset;
}

template <class T>
struct CopyBucketPart {
  CONVOY_HOST_DEVICE void operator()(const BucketPart<T>& part, Span span) const {
    if (part.is_narrow) return copy(static_cast<const BFloat16*>(part.from), part.to, span);
    copy(static_cast<const T*>(part.from), part.to, span);
  }

  template <class From>
  CONVOY_HOST_DEVICE static void copy(const From* __restrict__ from, T* __restrict__ to,
                                      Span span) {
    CONVOY_SIMD()
    for (int64_t i = span.begin; i < span.end; i += span.step) to[i] = convert<T>(from[i]);
  }
};

template <class Loops, class T>
void run_plain(const StartSum&, const Call& call) {
  using A = Compute<T>;
  const Types& parts = call.input_types;
  const auto part_at = [&](size_t k) {
    return BucketPart<A>{parts[k].size(), call.inputs[k],
                         call.output<A>() + offset_in_bucket(parts, k),
                         parts[k].dtype == DType::bf16};
  };
  Loops::for_each_span(call, parts.size(), part_at, CopyBucketPart<A>{});
}

template <class Loops, class T>
void run_plain(const FinishSum&, const Call& call) {
  using A = Compute<T>;
  const Types& parts = call.output_types;
  const auto part_at = [&](size_t k) {
    return BucketPart<A>{parts[k].size(), call.input<A>(0) + offset_in_bucket(parts, k),
                         call.output<A>(k)};
  };
  Loops::for_each_span(call, parts.size(), part_at, CopyBucketPart<A>{});
}

}  // namespace convoy::detail
