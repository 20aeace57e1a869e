#pragma once

#include <algorithm>

#include "kernels/call.hpp"
#include "ops/pooling.hpp"

namespace convoy::detail {

/// Slots of either width, behind one interface.
struct Slots {
  void* data;
  bool is_byte;

  [[nodiscard]] CONVOY_HOST_DEVICE int64_t get(int64_t index) const {
    return is_byte ? static_cast<uint8_t*>(data)[index] : static_cast<int32_t*>(data)[index];
  }
  CONVOY_HOST_DEVICE void set(int64_t index, int64_t slot) const {
    if (is_byte) {
      static_cast<uint8_t*>(data)[index] = static_cast<uint8_t>(slot);
    } else {
      static_cast<int32_t*>(data)[index] = static_cast<int32_t>(slot);
    }
  }
};

/// The input coordinates that the window at `place` covers, without the padding.
CONVOY_HOST_DEVICE inline Range covered(const Pooling& op, int axis, int64_t place,
                                        int64_t extent) {
  const int64_t start = op.window.source(axis, place, 0);
  return {std::max<int64_t>(start, 0), std::min(start + op.size[axis], extent)};
}

/// The places, out of `places`, whose windows cover an input coordinate.
CONVOY_HOST_DEVICE inline Range covering(const Pooling& op, int axis, int64_t source,
                                         int64_t places) {
  const int64_t padded = source + op.window.padding[axis];
  const int64_t stride = op.window.stride[axis];
  return {padded < op.size[axis] ? 0 : (padded - op.size[axis]) / stride + 1,
          std::min(padded / stride + 1, places)};
}

CONVOY_HOST_DEVICE inline int64_t slot_of(const Pooling& op, int64_t p, int64_t q, int64_t i,
                                          int64_t j) {
  return (i - op.window.source(0, p, 0)) * op.size[1] + j - op.window.source(1, q, 0);
}

template <class Loops, class T>
void run_plain(const MaxPool& op, const Call& call) {
  const Pooling pooling = op;
  const auto x = call.input_planes<T>(0);
  const auto y = call.output_planes<T>();
  const Slots slots{call.outputs[1], op.slot_type() == DType::u8};
  Loops::for_each(
      call, y,
      [=] CONVOY_DEVICE(Site at) {
        const Range rows = covered(pooling, 0, at.i, x.h);
        const Range columns = covered(pooling, 1, at.j, x.w);
        auto best = x(at.n, at.c, rows.begin, columns.begin);
        int64_t slot = slot_of(pooling, at.i, at.j, rows.begin, columns.begin);
        for (int64_t i = rows.begin; i < rows.end; ++i) {
          for (int64_t j = columns.begin; j < columns.end; ++j) {
            const auto value = x(at.n, at.c, i, j);
            if (!beats(value, best)) continue;
            best = value;
            slot = slot_of(pooling, at.i, at.j, i, j);
          }
        }
        y.store(at, best);
        slots.set(at.index, slot);
      },
      op.size[0] * op.size[1]);
}

template <class Loops, class T>
void run_plain(const MaxPoolGrad& op, const Call& call) {
  const Pooling pooling = op;
  const auto dy = call.input_planes<T>(0);
  const auto dx = call.output_planes<T>();
  const Slots slots{call.inputs[1], op.slot_type() == DType::u8};
  Loops::for_each(call, dx, [=] CONVOY_DEVICE(Site at) {
    const Range rows = covering(pooling, 0, at.i, dy.h);
    const Range columns = covering(pooling, 1, at.j, dy.w);
    Compute<T> sum = 0;
    for (int64_t p = rows.begin; p < rows.end; ++p) {
      for (int64_t q = columns.begin; q < columns.end; ++q) {
        const int64_t index = dy.index(at.n, at.c, p, q);
        if (slots.get(index) == slot_of(pooling, p, q, at.i, at.j)) sum += dy.data[index];
      }
    }
    dx.store(at, sum);
  });
}

CONVOY_HOST_DEVICE inline int64_t averaged_length(const Pooling& op, bool count_padding, int axis,
                                                  int64_t place, int64_t extent) {
  const int64_t start = op.window.source(axis, place, 0);
  const Range inside = covered(op, axis, place, extent);
  return count_padding ? std::min(op.size[axis], extent + op.window.padding[axis] - start)
                       : inside.end - inside.begin;
}

/// What the window at a place divides its sum by.
CONVOY_HOST_DEVICE inline int64_t averaged_count(const Pooling& op, bool count_padding,
                                                 const Extents& x, int64_t p, int64_t q) {
  return averaged_length(op, count_padding, 0, p, x.h) *
         averaged_length(op, count_padding, 1, q, x.w);
}

template <class Loops, class T>
void run_plain(const AvgPool& op, const Call& call) {
  const auto x = call.input_planes<T>(0);
  const auto y = call.output_planes<T>();
  Loops::fill(
      call, y,
      [=] CONVOY_DEVICE(auto at) {
        const Range rows = covered(op, 0, at.i, x.h);
        const Range columns = covered(op, 1, at.j, x.w);
        const auto share = Compute<T>(1) / averaged_count(op, op.count_padding, x, at.i, at.j);
        auto mean = x.zeros(at);
        for (int64_t i = rows.begin; i < rows.end; ++i) {
          // Row by row, so that a large window loses little to rounding.
          auto row = x.zeros(at);
          for (int64_t j = columns.begin; j < columns.end; ++j) row.add(x(at, i, j));
          mean.add(row, share);
        }
        return mean;
      },
      op.size[0] * op.size[1]);
}

template <class Loops, class T>
void run_plain(const AvgPoolGrad& op, const Call& call) {
  const Pooling pooling = op;
  const bool count_padding = op.count_padding;
  const auto dy = call.input_planes<T>(0);
  const auto dx = call.output_planes<T>();
  Loops::fill(call, dx, [=] CONVOY_DEVICE(auto at) {
    const Range rows = covering(pooling, 0, at.i, dy.h);
    const Range columns = covering(pooling, 1, at.j, dy.w);
    auto sum = dy.zeros(at);
    for (int64_t p = rows.begin; p < rows.end; ++p) {
      for (int64_t q = columns.begin; q < columns.end; ++q) {
        sum.add(dy(at, p, q), Compute<T>(1) / averaged_count(pooling, count_padding, dx, p, q));
      }
    }
    return sum;
  });
}

template <class Loops>
void run_plain(const PoolIndices& op, const Call& call) {
  const Slots slots{call.inputs[0], op.slot_type() == DType::u8};
  const int64_t width = call.input_types[1].dim(3);
  const auto indices = call.output_planes<int64_t>();
  Loops::for_each(call, indices, [=] CONVOY_DEVICE(Site at) {
    const int64_t slot = slots.get(at.index);
    indices.store(at, op.window.source(0, at.i, slot / op.size[1]) * width +
                          op.window.source(1, at.j, slot % op.size[1]));
  });
}

/// Where a plane's element `index` is stored, or -1, with a fault, if there is no such element.
CONVOY_HOST_DEVICE inline int64_t locate(const Extents& x, const Site& at, int64_t index,
                                         Fault* fault) {
  if (index >= 0 && index < x.h * x.w) return x.index(at.n, at.c, 0, index);
  *fault = Fault::index_out_of_range;
  return -1;
}

/// Overlapping windows may name one place twice, but then they bring it the same value.
template <class Loops, class T>
void run_plain(const Unpool&, const Call& call) {
  const auto values = call.input_planes<T>(0);
  const auto* indices = call.input<int64_t>(1);
  const auto y = call.output_planes<T>();
  Fault* fault = call.fault;
  Loops::for_each(call, y.size(), [=] CONVOY_DEVICE(int64_t i) { y.data[i] = T(0.0F); });
  Loops::for_each(call, values, [=] CONVOY_DEVICE(Site at) {
    const int64_t target = locate(y, at, indices[at.index], fault);
    if (target >= 0) y.data[target] = values.data[at.index];
  });
}

template <class Loops, class T>
void run_plain(const TakePixels&, const Call& call) {
  const auto x = call.input_planes<T>(0);
  const auto* indices = call.input<int64_t>(1);
  const auto y = call.output_planes<T>();
  Fault* fault = call.fault;
  Loops::for_each(call, y, [=] CONVOY_DEVICE(Site at) {
    const int64_t source = locate(x, at, indices[at.index], fault);
    y.data[at.index] = source >= 0 ? x.data[source] : T(0.0F);
  });
}

template <class Loops, class T>
void run_plain(const AdaptiveMaxPool&, const Call& call) {
  const auto x = call.input_planes<T>(0);
  const auto y = call.output_planes<T>();
  auto* indices = call.output<int64_t>(1);
  Loops::for_each(
      call, y,
      [=] CONVOY_DEVICE(Site at) {
        const Range rows = adaptive_range(at.i, y.h, x.h);
        const Range columns = adaptive_range(at.j, y.w, x.w);
        int64_t best = rows.begin * x.w + columns.begin;
        for (int64_t i = rows.begin; i < rows.end; ++i) {
          for (int64_t j = columns.begin; j < columns.end; ++j) {
            if (beats(x(at.n, at.c, i, j), x(at.n, at.c, 0, best))) best = i * x.w + j;
          }
        }
        y.store(at, x(at.n, at.c, 0, best));
        indices[at.index] = best;
      },
      x.size() / y.size() + 1);
}

template <class Loops, class T>
void run_plain(const AdaptiveMaxPoolGrad&, const Call& call) {
  const auto dy = call.input_planes<T>(0);
  const auto indices = call.input_planes<int64_t>(1);
  const auto dx = call.output_planes<T>();
  // Where the windows do not overlap, each can write to the place that it chose.
  if (dx.h % dy.h == 0 && dx.w % dy.w == 0) {
    Loops::map(call, dx.size(), dx.data, [] CONVOY_DEVICE() { return 0.0F; });
    return Loops::for_each(call, dy, [=] CONVOY_DEVICE(Site at) {
      dx.data[dx.index(at.n, at.c, 0, indices.data[at.index])] = dy.data[at.index];
    });
  }
  Loops::fill(call, dx, [=] CONVOY_DEVICE(auto at) {
    const Range rows = adaptive_range(at.i, dx.h, dy.h);
    const Range columns = adaptive_range(at.j, dx.w, dy.w);
    auto sum = dy.zeros(at);
    for (int64_t p = rows.begin; p < rows.end; ++p) {
      for (int64_t q = columns.begin; q < columns.end; ++q) {
        const auto chosen = indices(at, p, q).values;
        const auto upstream = dy(at, p, q).values;
        for (size_t k = 0; k < chosen.size(); ++k) {
          if (chosen[k] == at.i * dx.w + at.j) sum.values[k] += upstream[k];
        }
      }
    }
    return sum;
  });
}

}  // namespace convoy::detail
