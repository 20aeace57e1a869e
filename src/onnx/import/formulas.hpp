// Elementwise functions with one name for sizes and for tensors, so that a rule is written once
// whether it folds on the host or runs on the device. Truth is 1 or 0.
#pragma once

#include <cmath>

#include "convoy/ops.hpp"
#include "onnx/import/size.hpp"
#include "ops/binary.hpp"
#include "ops/unary.hpp"

namespace convoy::detail::onnx::importing {

inline Size maximum(const Size& a, const Size& b) {
  return Size::calculated(Arithmetic::maximum, a, b);
}
inline Tensor maximum(const Tensor& a, const Tensor& b) { return apply_op(Maximum{}, a, b); }

inline Size is_equal(const Size& a, const Size& b) {
  return Size::calculated(Arithmetic::equal, a, b);
}
inline Tensor is_equal(const Tensor& a, const Tensor& b) { return apply_op(IsEqual{}, a, b); }

inline Size is_less(const Size& a, const Size& b) {
  return Size::calculated(Arithmetic::less, a, b);
}
inline Tensor is_less(const Tensor& a, const Tensor& b) { return apply_op(IsLess{}, a, b); }

inline Size floored(const Size& x) { return Size::calculated(Arithmetic::floor, x); }
inline Tensor floored(const Tensor& x) { return apply_op(Unary<Floor>{}, x); }

inline Size magnitude(const Size& x) { return maximum(x, 0 - x); }
inline Tensor magnitude(const Tensor& x) { return abs(x); }

inline Size reciprocal_of(const Size& x) { return 1 / x; }
inline Tensor reciprocal_of(const Tensor& x) { return apply_op(Unary<Reciprocal>{}, x); }

inline Size filled_like(const Size&, double number) { return number; }
inline Tensor filled_like(const Tensor& x, double number) { return full_like(x, number); }

inline Size chosen(const Size& condition, const Size& a, const Size& b) {
  if (condition.is_fixed()) return condition.example() != 0 ? a : b;
  return condition * a + (1 - condition) * b;
}
inline Tensor chosen(const Tensor& condition, const Tensor& a, const Tensor& b) {
  return apply_op(Masked{}, a, condition) + apply_op(Masked{}, b, 1 - condition);
}

template <class T>
T minimum(const T& a, const T& b) {
  return 0 - maximum(0 - a, 0 - b);
}

template <class T>
T ceiled(const T& x) {
  return 0 - floored(0 - x);
}

/// Anything but 0 is true.
template <class T>
T truth_of(const T& x) {
  return 1 - is_equal(x, filled_like(x, 0));
}

template <class T>
T sign_of(const T& x) {
  const T zero = filled_like(x, 0);
  return is_less(zero, x) - is_less(x, zero);
}

inline Size truncated(const Size& x) { return Size::calculated(Arithmetic::truncate, x); }
inline Tensor truncated(const Tensor& x) { return floored(abs(x)) * sign_of(x); }

inline Size rounded_to_f32(const Size& x) { return Size::calculated(Arithmetic::round_to_f32, x); }
inline Tensor rounded_to_f32(const Tensor& x) { return x.to(DType::f32); }

/// Has the sign of a, and is exact.
inline Size remainder_of(const Size& a, const Size& b) {
  if (a.is_fixed() && b.is_fixed()) return std::fmod(a.example(), b.example());
  return a - truncated(a / b) * b;
}
inline Tensor remainder_of(const Tensor& a, const Tensor& b) { return apply_op(Remainder{}, a, b); }

/// For whole numbers. Has the sign of b.
template <class T>
T modulo(const T& a, const T& b) {
  return a - floored(a / b) * b;
}

}  // namespace convoy::detail::onnx::importing
