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

struct Range {
  int64_t begin, end;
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

}  // namespace convoy::detail
