#pragma once

#include "graph/op.hpp"
#include "ops/window.hpp"

namespace convoy::detail {

/// Whether `candidate` takes a window's maximum from `best`: ties stay, and NaN always wins.
template <class T>
CONVOY_HOST_DEVICE auto beats(T candidate, T best) {
  // NOLINTNEXTLINE(misc-redundant-expression): the test for NaN that vectors have too
  return (candidate > best) | (candidate != candidate);
}

struct Pooling {
  Size2 size{1, 1};
  Window window;
  bool ceil_mode = false;

  void attributes(auto& visit) {
    visit("size", size);
    visit("stride", window.stride);
    visit("padding", window.padding);
    visit("ceil_mode", ceil_mode);
  }
  [[nodiscard]] TensorType pooled(const TensorType& x) const;
  /// The smallest type that numbers the window's taps.
  [[nodiscard]] DType slot_type() const {
    return size[0] * size[1] <= 256 ? DType::u8 : DType::i32;
  }
};

/// Gives the maxima, and the slot of each: its row-major place in its window.
struct MaxPool : Pooling {
  static constexpr std::string_view name = "max_pool2d";
  [[nodiscard]] Types infer(const TensorType& x) const;
  void gradient(Backward& back, const Tensor& x, const Tensor& dy) const;
};

struct PoolingGrad : Pooling {
  /// The shape of x.
  Shape shape;

  void attributes(auto& visit) {
    Pooling::attributes(visit);
    visit("shape", shape);
  }
};

struct MaxPoolGrad : PoolingGrad {
  static constexpr std::string_view name = "max_pool2d_grad";
  [[nodiscard]] TensorType infer(const TensorType& dy, const TensorType& /*slots*/) const {
    return {dy.dtype, shape};
  }
};

using PoolingOps = OpList<MaxPool, MaxPoolGrad>;

}  // namespace convoy::detail
