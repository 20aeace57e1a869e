#pragma once

#include "graph/op.hpp"
#include "ops/scalar_math.hpp"
#include "ops/window.hpp"

namespace convoy::detail {

/// Whether `candidate` takes a window's maximum from `best`: ties stay, and NaN always wins.
template <class T>
CONVOY_HOST_DEVICE auto beats(T candidate, T best) {
  return (candidate > best) | is_nan(candidate);
}

struct CONVOY_EXPORT Pooling {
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

struct AvgPool : Pooling {
  static constexpr std::string_view name = "avg_pool2d";
  bool count_padding = true;

  void attributes(auto& visit) {
    Pooling::attributes(visit);
    visit("count_padding", count_padding);
  }
  [[nodiscard]] TensorType infer(const TensorType& x) const { return pooled(x); }
  void gradient(Backward& back, const Tensor& x, const Tensor& dy) const;
};

struct AvgPoolGrad : PoolingGrad {
  static constexpr std::string_view name = "avg_pool2d_grad";
  bool count_padding = true;

  void attributes(auto& visit) {
    PoolingGrad::attributes(visit);
    visit("count_padding", count_padding);
  }
  [[nodiscard]] TensorType infer(const TensorType& dy) const { return {dy.dtype, shape}; }
};

/// Turns the slots of MaxPool(x) into indices, row * W + column.
struct PoolIndices : Pooling {
  static constexpr std::string_view name = "pool_indices";
  static constexpr Precision precision = Precision::any;
  [[nodiscard]] TensorType infer(const TensorType& slots, const TensorType& x) const;
};

/// Operands: values, their indices, and a tensor that has the result's height and width.
struct Unpool {
  static constexpr std::string_view name = "max_unpool2d";
  static constexpr Precision precision = Precision::follows_first;
  [[nodiscard]] TensorType infer(const TensorType& values, const TensorType& indices,
                                 const TensorType& like) const;
  void gradient(Backward& back) const;
};

/// The values of each plane at its indices.
struct TakePixels {
  static constexpr std::string_view name = "take_pixels";
  [[nodiscard]] TensorType infer(const TensorType& x, const TensorType& indices) const {
    return indices.with_dtype(x.dtype);
  }
};

/// Gives the maxima and their indices. Place p of P covers floor(p * H / P) to ceil((p + 1) * H /
/// P).
struct AdaptiveMaxPool {
  static constexpr std::string_view name = "adaptive_max_pool2d";
  Size2 size{1, 1};

  void attributes(auto& visit) { visit("size", size); }
  [[nodiscard]] Types infer(const TensorType& x) const;
  void gradient(Backward& back, const Tensor& x, const Tensor& dy) const;
};

struct AdaptiveMaxPoolGrad {
  static constexpr std::string_view name = "adaptive_max_pool2d_grad";
  Shape shape;

  void attributes(auto& visit) { visit("shape", shape); }
  [[nodiscard]] TensorType infer(const TensorType& dy, const TensorType& /*indices*/) const {
    return {dy.dtype, shape};
  }
};

using PoolingOps = OpList<MaxPool, MaxPoolGrad, AvgPool, AvgPoolGrad, PoolIndices, Unpool,
                          TakePixels, AdaptiveMaxPool, AdaptiveMaxPoolGrad>;

}  // namespace convoy::detail
