// Functions of one number, each with its derivative. Every kernel that applies one, plain or
// fused, instantiates it from here. NaN must come out of `value` as NaN, so that a diverging run
// shows in the loss. For the formulas that are fused, T may also be a vector of floats.
#pragma once

#include <string_view>

#include "ops/scalar_math.hpp"

namespace convoy::detail {

/// What fused kernels apply when there is no activation.
struct Identity {
  template <class T>
  CONVOY_HOST_DEVICE T value(T x) const {
    return x;
  }
  template <class T>
  CONVOY_HOST_DEVICE T slope(T) const {
    return T{} + 1;
  }
};

struct Affine {
  static constexpr std::string_view name = "affine";
  double scale = 1;
  double shift = 0;

  void attributes(auto& visit) {
    visit("scale", scale);
    visit("shift", shift);
  }
  template <class T>
  CONVOY_HOST_DEVICE T value(T x) const {
    return x * T(scale) + T(shift);
  }
  template <class T>
  CONVOY_HOST_DEVICE T slope(T) const {
    return T(scale);
  }
};

struct Relu {
  static constexpr std::string_view name = "relu";
  template <class T>
  CONVOY_HOST_DEVICE T value(T x) const {
    return x <= 0 ? T{} : x;
  }
  template <class T>
  CONVOY_HOST_DEVICE T slope(T x) const {
    return x <= 0 ? T{} : T{} + 1;
  }
};

struct Gelu {
  static constexpr std::string_view name = "gelu";
  template <class T>
  CONVOY_HOST_DEVICE T value(T x) const {
    return x * normal_at(x).cdf;
  }
  template <class T>
  CONVOY_HOST_DEVICE T slope(T x) const {
    const Normal<T> normal = normal_at(x);
    return normal.cdf + x * normal.density;
  }
};

}  // namespace convoy::detail
