// Elementwise functions of two tensors whose shapes broadcast.
#pragma once

#include <cmath>

#include "graph/op.hpp"

namespace convoy::detail {

struct Broadcasting {
  static constexpr bool is_elementwise = true;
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

/// 1 or 0, in the operands' type.
struct IsLess : Broadcasting {
  static constexpr std::string_view name = "is_less";
  template <class T>
  CONVOY_HOST_DEVICE static T value(T a, T b) {
    return T(a < b);
  }
  void gradient(Backward&) const {}
};

/// NaN wins, and equal operands share the gradient.
struct Maximum : Broadcasting {
  static constexpr std::string_view name = "maximum";
  template <class T>
  CONVOY_HOST_DEVICE static T value(T a, T b) {
    return a > b || std::isnan(a) ? a : b;
  }
  void gradient(Backward& back, const Tensor& a, const Tensor& b, const Tensor& dy) const;
};

struct Power : Broadcasting {
  static constexpr std::string_view name = "pow";
  static constexpr Precision precision = Precision::full;
  template <class T>
  CONVOY_HOST_DEVICE static T value(T a, T b) {
    return std::pow(a, b);
  }
  void gradient(Backward& back, const Tensor& a, const Tensor& b, const Tensor& dy) const;
};

/// C's fmod: exact, and with the sign of a.
struct Remainder : Broadcasting {
  static constexpr std::string_view name = "fmod";
  static constexpr Precision precision = Precision::full;
  template <class T>
  CONVOY_HOST_DEVICE static T value(T a, T b) {
    return std::fmod(a, b);
  }
  void gradient(Backward& back, const Tensor& a, const Tensor& b, const Tensor& dy) const;
};

/// a where the mask b is not 0, and otherwise 0: unlike a product, even where a is not finite.
struct Masked : Broadcasting {
  static constexpr std::string_view name = "masked";
  template <class T>
  CONVOY_HOST_DEVICE static T value(T a, T b) {
    return b != 0 ? a : T(0);
  }
  void gradient(Backward& back, const Tensor& a, const Tensor& b, const Tensor& dy) const;
};

using BinaryOps = OpList<Add, Subtract, Multiply, Divide, Prelu, IsEqual, IsLess, Maximum, Power,
                         Remainder, Masked>;

}  // namespace convoy::detail
