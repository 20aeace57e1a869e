// Elementwise functions of two tensors whose shapes broadcast.
#pragma once

#include "graph/op.hpp"

namespace convoy::detail {

struct Broadcasting {
  [[nodiscard]] TensorType infer(const TensorType& a, const TensorType& b) const;
};

struct Add : Broadcasting {
  static constexpr std::string_view name = "add";
  template <class T>
  CONVOY_HOST_DEVICE static T value(T a, T b) {
    return a + b;
  }
  void gradient(Backward& back, const Tensor& a, const Tensor& b, const Tensor& dy) const;
};

struct Subtract : Broadcasting {
  static constexpr std::string_view name = "sub";
  template <class T>
  CONVOY_HOST_DEVICE static T value(T a, T b) {
    return a - b;
  }
  void gradient(Backward& back, const Tensor& a, const Tensor& b, const Tensor& dy) const;
};

struct Multiply : Broadcasting {
  static constexpr std::string_view name = "mul";
  template <class T>
  CONVOY_HOST_DEVICE static T value(T a, T b) {
    return a * b;
  }
  void gradient(Backward& back, const Tensor& a, const Tensor& b, const Tensor& dy) const;
};

struct Divide : Broadcasting {
  static constexpr std::string_view name = "div";
  template <class T>
  CONVOY_HOST_DEVICE static T value(T a, T b) {
    return a / b;
  }
  void gradient(Backward& back, const Tensor& a, const Tensor& b, const Tensor& dy) const;
};

/// a where it is positive, and otherwise a * b.
struct Prelu : Broadcasting {
  static constexpr std::string_view name = "prelu";
  template <class T>
  CONVOY_HOST_DEVICE static T value(T a, T b) {
    return a > 0 ? a : a * b;
  }
  void gradient(Backward& back, const Tensor& a, const Tensor& b, const Tensor& dy) const;
};

/// 1 or 0, in the operands' type.
struct IsEqual : Broadcasting {
  static constexpr std::string_view name = "is_equal";
  template <class T>
  CONVOY_HOST_DEVICE static T value(T a, T b) {
    return T(a == b);
  }
  void gradient(Backward&) const {}
};

using BinaryOps = OpList<Add, Subtract, Multiply, Divide, Prelu, IsEqual>;

}  // namespace convoy::detail
