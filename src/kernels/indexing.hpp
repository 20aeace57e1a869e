#pragma once

#include "kernels/convert.hpp"
#include "ops/indexing.hpp"

namespace convoy::detail {

template <class Loops>
void run_plain(const Permute& op, const Call& call) {
  const TensorType& x = call.input_types[0];
  Dims strides{};
  for (int i = 0; i < x.rank(); ++i) strides[i] = x.strides()[forward_axis(op.order[i], x.rank())];
  move_along<Loops>(call, walk_stored(call.output_types[0].shape, strides));
}

/// Where the elements of a slice lie in the whole tensor.
struct SliceWalk {
  Walk<1> walk;
  int64_t first;

  SliceWalk(const Slicing& op, const TensorType& whole, const TensorType& part) {
    const Slicing plain = op.within(whole);
    Dims strides = whole.strides();
    first = plain.begin * strides[plain.axis];
    strides[plain.axis] *= plain.step;
    walk = walk_stored(part.shape, strides);
  }
};

template <class Loops>
void run_plain(const Slice& op, const Call& call) {
  const SliceWalk part(op, call.input_types[0], call.output_types[0]);
  move_along<Loops>(call, part.walk, part.first);
}

/// Writes one operand into a slice of the result.
template <class Loops, class T>
void scatter_slice(const Call& call, size_t operand, const Slicing& where) {
  const SliceWalk part(where, call.output_types[0], call.input_types[operand]);
  const T* x = call.input<T>(operand);
  T* y = call.output<T>() + part.first;
  Loops::for_each(call, part.walk,
                  [=] CONVOY_DEVICE(int64_t i, Walk<1>::Offsets to) { y[to[0]] = x[i]; });
}

template <class Loops, class T>
void run_plain(const SliceGrad& op, const Call& call) {
  T* dx = call.output<T>();
  Loops::for_each(call, call.output_types[0].size(),
                  [=] CONVOY_DEVICE(int64_t i) { dx[i] = T(0.0F); });
  scatter_slice<Loops, T>(call, 0, op);
}

template <class Loops>
void run_plain(const Concat& op, const Call& call) {
  const size_t axis = forward_axis(op.axis, call.output_types[0].rank());
  visit_width(call.output_types[0].dtype, [&]<class T>(std::type_identity<T>) {
    int64_t begin = 0;
    for (size_t part = 0; part < call.input_types.size(); ++part) {
      const int64_t end = begin + call.input_types[part].shape[axis];
      scatter_slice<Loops, T>(call, part, {op.axis, begin, end});
      begin = end;
    }
  });
}

}  // namespace convoy::detail
