// What a plain kernel is written against.
//
// A plain kernel is one function for every device and type:
//
//   template <class Loops, class T> void run_plain(const SomeOp& op, const Call& call);
//
// T stores the operator's data. A kernel that takes any type leaves T out and dispatches itself.
// It hands lambdas to the back end's Loops, which decide what each thread owns:
//
//   for_each(call, count, body(index))
//   for_each(call, planes, body(site), cost)   cost is about the operations for each site
//   for_each(call, walk, body(index, offsets))
//   map(call, count or walk, y, function, x...)   y[i] = function(x[offset]...), in place or not
//   fill(call, y, value_at(run), cost)         the same work for each channel; see ChannelRun
//   reduce<Sum>(call, outputs, length, term(output, k), finish(output, sum))
//   for_each_span(call, count, item_at(k), body(item, span))   over many tensors at once
//   sum_spans(call, count, item_at(k), term(item, span), finish(sum))
//
// Sums are taken in an order that depends on the shapes alone.
#pragma once

#include <algorithm>
#include <array>

#include "graph/backend.hpp"

namespace convoy::detail {

/// One element of a tensor [N, C, H, W].
struct Site {
  int64_t n, c, i, j;
  /// Where it is stored.
  int64_t index;
};

/// The sizes of a channels-last tensor.
struct Extents {
  int64_t n, c, h, w;

  [[nodiscard]] CONVOY_HOST_DEVICE int64_t size() const { return n * c * h * w; }
  [[nodiscard]] CONVOY_HOST_DEVICE int64_t index(int64_t sample, int64_t channel, int64_t i,
                                                 int64_t j) const {
    return ((sample * h + i) * w + j) * c + channel;
  }
  [[nodiscard]] CONVOY_HOST_DEVICE Site site(int64_t index) const {
    const int64_t pixel = index / c;
    const int64_t row = pixel / w;
    return {row / h, index - pixel * c, row % h, pixel - row * w, index};
  }
  [[nodiscard]] CONVOY_HOST_DEVICE bool covers(int64_t i, int64_t j) const {
    return i >= 0 && i < h && j >= 0 && j < w;
  }
};

/// One number for each channel of a run.
template <class T, int Width>
struct RunValues {
  std::array<T, Width> values{};

  CONVOY_HOST_DEVICE void add(const RunValues& other, T weight = 1) {
    for (int k = 0; k < Width; ++k) values[k] += weight * other.values[k];
  }
};

/// Elements that start at a multiple of their number.
template <class T, int Width>
struct alignas(std::min<size_t>(sizeof(T) * Width, 16)) StoredRun {
  std::array<T, Width> values;
};

template <int Width, class T>
CONVOY_HOST_DEVICE RunValues<Compute<T>, Width> read_run(const T* from) {
  const auto stored = *reinterpret_cast<const StoredRun<T, Width>*>(from);
  RunValues<Compute<T>, Width> read;
  for (int k = 0; k < Width; ++k) read.values[k] = stored.values[k];
  return read;
}

template <int Width, class T>
CONVOY_HOST_DEVICE void write_run(T* to, const RunValues<Compute<T>, Width>& run) {
  StoredRun<T, Width> stored;
  for (int k = 0; k < Width; ++k) stored.values[k] = T(run.values[k]);
  *reinterpret_cast<StoredRun<T, Width>*>(to) = stored;
}

/// Neighbouring channels of one pixel, the first of which is the site. `fill` takes the widest run
/// that suits the device and divides the channels, so that they share the work on their place.
template <int Width>
struct ChannelRun : Site {};

template <class T>
struct Planes : Extents {
  T* data;

  CONVOY_HOST_DEVICE Compute<std::remove_const_t<T>> operator()(int64_t sample, int64_t channel,
                                                                int64_t i, int64_t j) const {
    return data[index(sample, channel, i, j)];
  }
  /// The run's channels, in its sample, at another pixel.
  template <int Width>
  CONVOY_HOST_DEVICE auto operator()(const ChannelRun<Width>& run, int64_t i, int64_t j) const {
    return read_run<Width>(data + index(run.n, run.c, i, j));
  }
  /// Zeros, to add such values to.
  template <int Width>
  [[nodiscard]] CONVOY_HOST_DEVICE auto zeros(const ChannelRun<Width>&) const {
    return RunValues<Compute<std::remove_const_t<T>>, Width>{};
  }
  template <class Value>
  CONVOY_HOST_DEVICE void store(const Site& site, Value value) const {
    data[site.index] = convert<T>(value);
  }
};

/// The indices of one tensor that one thread owns.
struct Span {
  int64_t begin, end, step;
};

/// Visits the elements of a shape in some order, and gives their offsets in K strided tensors.
template <size_t K>
struct Walk {
  using Offsets = std::array<int64_t, K>;
  int rank = 0;
  int64_t size = 1;
  /// Innermost first.
  Dims extents{};
  std::array<Offsets, max_rank> strides{};

  /// Adds an axis outside the others, merging it into the last where the strides allow.
  void enclose(int64_t extent, const Offsets& stride) {
    size *= extent;
    if (extent == 1) return;
    bool continues = rank > 0;
    for (size_t k = 0; continues && k < K; ++k) {
      continues = stride[k] == strides[rank - 1][k] * extents[rank - 1];
    }
    if (continues) {
      extents[rank - 1] *= extent;
    } else {
      extents[rank] = extent;
      strides[rank++] = stride;
    }
  }

  /// Whether every offset is the index itself.
  [[nodiscard]] bool is_dense() const {
    return rank == 0 || (rank == 1 && std::ranges::count(strides[0], 1) == K);
  }

  /// Whether, in tensor k, every `width` elements are neighbours that start at a multiple of that.
  [[nodiscard]] bool has_aligned_runs(size_t k, int64_t width) const {
    return rank > 0 && extents[0] % width == 0 && strides[0][k] == 1 &&
           std::all_of(strides.begin() + 1, strides.begin() + rank,
                       [&](const Offsets& stride) { return stride[k] % width == 0; });
  }

  [[nodiscard]] CONVOY_HOST_DEVICE Offsets offsets(int64_t index) const {
    Offsets result{};
    for (int axis = 0; axis < rank; ++axis) {
      const int64_t outer = axis + 1 == rank ? 0 : index / extents[axis];
      const int64_t position = index - outer * extents[axis];
      for (size_t k = 0; k < K; ++k) result[k] += position * strides[axis][k];
      index = outer;
    }
    return result;
  }
};

/// Walks `shape` in the order in which it is stored, so the walk's index is the result's offset.
template <class... Strides>
Walk<sizeof...(Strides)> walk_stored(const Shape& shape, const Strides&... strides) {
  Walk<sizeof...(Strides)> walk;
  const int rank = static_cast<int>(shape.size());
  for (int position = rank - 1; position >= 0; --position) {
    const int axis = stored_axis(rank, position);
    walk.enclose(shape[axis], {strides[axis]...});
  }
  return walk;
}

/// One run of a kernel: the types that it was made for, and the addresses.
struct Call : Launch {
  const Types& input_types;
  const Types& output_types;

  template <class T>
  [[nodiscard]] const T* input(size_t index) const {
    return static_cast<const T*>(inputs[index]);
  }
  /// Null when the node has no such operand.
  template <class T>
  [[nodiscard]] const T* optional_input(size_t index) const {
    return index < input_types.size() ? input<T>(index) : nullptr;
  }
  template <class T>
  [[nodiscard]] T* output(size_t index = 0) const {
    return static_cast<T*>(outputs[index]);
  }
  template <class T>
  [[nodiscard]] Planes<const T> input_planes(size_t index) const {
    return {extents_of(input_types[index]), input<T>(index)};
  }
  template <class T>
  [[nodiscard]] Planes<T> output_planes(size_t index = 0) const {
    return {extents_of(output_types[index]), output<T>(index)};
  }

  /// [N, C] counts as [N, C, 1, 1].
  static Extents extents_of(const TensorType& type) {
    if (type.rank() == 2) return {type.dim(0), type.dim(1), 1, 1};
    return {type.dim(0), type.dim(1), type.dim(2), type.dim(3)};
  }
};

/// For kernels that only move elements: calls `visit` with an unsigned type of their width.
template <class Visit>
void visit_width(DType dtype, const Visit& visit) {
  switch (bytes_of(dtype)) {
    case 1: return visit(std::type_identity<uint8_t>{});
    case 2: return visit(std::type_identity<uint16_t>{});
    case 4: return visit(std::type_identity<uint32_t>{});
    default: return visit(std::type_identity<uint64_t>{});
  }
}

}  // namespace convoy::detail
