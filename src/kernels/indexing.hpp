#pragma once

#include "kernels/convert.hpp"
#include "ops/indexing.hpp"

namespace convoy::detail {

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

  /// Has it count in runs of `width` elements, if those are whole and aligned.
  bool coarsen(int64_t width) {
    if (first % width != 0 || !walk.has_aligned_runs(0, width)) return false;
    first /= width;
    walk.size /= width;
    walk.extents[0] /= width;
    for (int axis = 1; axis < walk.rank; ++axis) walk.strides[axis][0] /= width;
    return true;
  }
};

template <class Loops>
void run_plain(const Slice& op, const Call& call) {
  const SliceWalk part(op, call.input_types[0], call.output_types[0]);
  move_along<Loops>(call, part.walk, part.first);
}

template <class Loops, class T>
void scatter_along(const Call& call, size_t operand, const SliceWalk& part) {
  const T* x = call.input<T>(operand);
  T* y = call.output<T>() + part.first;
  Loops::for_each(call, part.walk,
                  [=] CONVOY_DEVICE(int64_t i, Walk<1>::Offsets to) { y[to[0]] = x[i]; });
}

struct alignas(16) SixteenBytes {
  std::array<uint32_t, 4> words;
};

/// Writes one operand into a slice of the result.
template <class Loops, class T>
void scatter_slice(const Call& call, size_t operand, const Slicing& where) {
  SliceWalk part(where, call.output_types[0], call.input_types[operand]);
  if (part.coarsen(sizeof(SixteenBytes) / sizeof(T)))
    return scatter_along<Loops, SixteenBytes>(call, operand, part);
  scatter_along<Loops, T>(call, operand, part);
}

template <class Loops, class T>
void run_plain(const SliceGrad& op, const Call& call) {
  Loops::map(call, call.output_types[0].size(), call.output<T>(),
             [] CONVOY_DEVICE() { return 0.0F; });
  scatter_slice<Loops, T>(call, 0, op);
}

template <class Loops>
void run_plain(const Concat& op, const Call& call) {
  const size_t axis = forward_axis(op.axis, call.output_types[0].rank());
  visit_width(call.output_types[0].dtype, [&]<class T>(std::type_identity<T>) {
    int64_t begin = 0;
    for (size_t part = 0; part < call.input_types.size(); ++part) {
      const int64_t end = begin + call.input_types[part].shape[axis];
      // An embedded part is in its place already.
      if (call.input_types[part].is_native())
        scatter_slice<Loops, T>(call, part, {op.axis, begin, end});
      begin = end;
    }
  });
}

/// Goes through the result, and gives each element's place on one axis together with the offset at
/// which that axis starts in the operand.
struct AxisWalk {
  Walk<2> walk;
  /// Of the axis in the operand.
  int64_t extent, stride;

  AxisWalk(const Call& call, int64_t along) {
    const TensorType& operand = call.input_types[0];
    const size_t axis = forward_axis(along, operand.rank());
    Dims starts = operand.strides();
    Dims places{};
    extent = operand.shape[axis];
    stride = std::exchange(starts[axis], 0);
    places[axis] = 1;
    walk = walk_stored(call.output_types[0].shape, places, starts);
  }
};

template <class Loops, class T>
void run_plain(const Take& op, const Call& call) {
  const AxisWalk axis(call, op.axis);
  const int64_t extent = axis.extent;
  const int64_t stride = axis.stride;
  const T* x = call.input<T>(0);
  const auto* positions = call.input<int64_t>(1);
  T* y = call.output<T>();
  Fault* fault = call.fault;
  Loops::for_each(call, axis.walk, [=] CONVOY_DEVICE(int64_t i, Walk<2>::Offsets at) {
    const int64_t position = positions[at[0]] < 0 ? positions[at[0]] + extent : positions[at[0]];
    const bool exists = position >= 0 && position < extent;
    if (!exists) *fault = Fault::index_out_of_range;
    y[i] = exists ? x[at[1] + position * stride] : T(0.0F);
  });
}

/// Each element searches the positions for its own, so that no two threads add to one sum.
template <class Loops, class T>
void run_plain(const TakeGrad& op, const Call& call) {
  const AxisWalk axis(call, op.axis);
  const int64_t count = axis.extent;
  const int64_t stride = axis.stride;
  const int64_t extent = op.shape[forward_axis(op.axis, std::ssize(op.shape))];
  const T* dy = call.input<T>(0);
  const auto* positions = call.input<int64_t>(1);
  T* dx = call.output<T>();
  Loops::for_each(call, axis.walk, [=] CONVOY_DEVICE(int64_t i, Walk<2>::Offsets at) {
    Compute<T> sum = 0;
    for (int64_t k = 0; k < count; ++k) {
      if (positions[k] == at[0] || positions[k] == at[0] - extent) sum += dy[at[1] + k * stride];
    }
    dx[i] = T(sum);
  });
}

}  // namespace convoy::detail
