// Functions of one number, each with its derivative. Every kernel that applies one, plain or
// fused, instantiates it from here. NaN must come out of `value` as NaN, so that a diverging run
// shows in the loss. For the formulas that are fused, T may also be a vector of floats.
#pragma once

#include <string_view>

#include "graph/op.hpp"
#include "ops/scalar_math.hpp"

namespace convoy::detail {

/// What fused kernels apply when there is no activation.
struct Identity {
  template <class T>
  CONVOY_HOST_DEVICE T value(T x) const {
    return x;
  }
  template <class T>
  CONVOY_HOST_DEVICE T derivative(T) const {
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
  CONVOY_HOST_DEVICE T derivative(T) const {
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
  CONVOY_HOST_DEVICE T derivative(T x) const {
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
  CONVOY_HOST_DEVICE T derivative(T x) const {
    const Normal<T> normal = normal_at(x);
    return normal.cdf + x * normal.density;
  }
};

/// Multiplying by the reciprocal would make 41 / 41 less than 1.
struct Quotient {
  static constexpr std::string_view name = "quotient";
  double divisor = 1;

  void attributes(auto& visit) { visit("divisor", divisor); }
  template <class T>
  CONVOY_HOST_DEVICE T value(T x) const {
    return x / T(divisor);
  }
  template <class T>
  CONVOY_HOST_DEVICE T derivative(T) const {
    return T(1 / divisor);
  }
};

struct Reciprocal {
  static constexpr std::string_view name = "reciprocal";
  static constexpr Precision precision = Precision::full;
  template <class T>
  CONVOY_HOST_DEVICE T value(T x) const {
    return 1 / x;
  }
  template <class T>
  CONVOY_HOST_DEVICE T derivative(T x) const {
    return -1 / (x * x);
  }
};

struct Exp {
  static constexpr std::string_view name = "exp";
  static constexpr Precision precision = Precision::full;
  template <class T>
  CONVOY_HOST_DEVICE T value(T x) const {
    return exponential(x);
  }
  template <class T>
  CONVOY_HOST_DEVICE T derivative(T x) const {
    return exponential(x);
  }
};

struct Log {
  static constexpr std::string_view name = "log";
  static constexpr Precision precision = Precision::full;
  template <class T>
  CONVOY_HOST_DEVICE T value(T x) const {
    return std::log(x);
  }
  template <class T>
  CONVOY_HOST_DEVICE T derivative(T x) const {
    return 1 / x;
  }
};

struct Sqrt {
  static constexpr std::string_view name = "sqrt";
  static constexpr Precision precision = Precision::full;
  template <class T>
  CONVOY_HOST_DEVICE T value(T x) const {
    return std::sqrt(x);
  }
  template <class T>
  CONVOY_HOST_DEVICE T derivative(T x) const {
    return 1 / (2 * std::sqrt(x));
  }
};

struct Square {
  static constexpr std::string_view name = "square";
  static constexpr Precision precision = Precision::full;
  template <class T>
  CONVOY_HOST_DEVICE T value(T x) const {
    return x * x;
  }
  template <class T>
  CONVOY_HOST_DEVICE T derivative(T x) const {
    return 2 * x;
  }
};

struct Abs {
  static constexpr std::string_view name = "abs";
  template <class T>
  CONVOY_HOST_DEVICE T value(T x) const {
    return std::fabs(x);
  }
  template <class T>
  CONVOY_HOST_DEVICE T derivative(T x) const {
    return x > 0 ? T(1) : x < 0 ? T(-1) : T(0);
  }
};

struct Floor {
  static constexpr std::string_view name = "floor";
  static constexpr Precision precision = Precision::full;

  template <class T>
  CONVOY_HOST_DEVICE T value(T x) const {
    return std::floor(x);
  }
  template <class T>
  CONVOY_HOST_DEVICE T derivative(T) const {
    return 0;
  }
};

struct Erf {
  static constexpr std::string_view name = "erf";

  template <class T>
  CONVOY_HOST_DEVICE T value(T x) const {
    return std::erf(x);
  }
  template <class T>
  CONVOY_HOST_DEVICE T derivative(T x) const {
    constexpr double two_over_sqrt_pi = 1.1283791670955126;
    return T(two_over_sqrt_pi) * exponential(-x * x);
  }
};

struct Clamp {
  static constexpr std::string_view name = "clamp";
  double low = 0;
  double high = 1;

  void attributes(auto& visit) {
    visit("low", low);
    visit("high", high);
  }
  template <class T>
  CONVOY_HOST_DEVICE T value(T x) const {
    const T raised = x < T(low) ? T(low) : x;
    return raised > T(high) ? T(high) : raised;
  }
  template <class T>
  CONVOY_HOST_DEVICE T derivative(T x) const {
    return value(x) == x ? T(1) : T(0);
  }
};

struct LeakyRelu {
  static constexpr std::string_view name = "leaky_relu";
  double leak = 0.01;

  void attributes(auto& visit) { visit("slope", leak); }
  template <class T>
  CONVOY_HOST_DEVICE T value(T x) const {
    return x > 0 ? x : x * T(leak);
  }
  template <class T>
  CONVOY_HOST_DEVICE T derivative(T x) const {
    return x > 0 ? T(1) : T(leak);
  }
};

struct Elu {
  static constexpr std::string_view name = "elu";
  double alpha = 1;

  void attributes(auto& visit) { visit("alpha", alpha); }
  template <class T>
  CONVOY_HOST_DEVICE T value(T x) const {
    return x > 0 ? x : T(alpha) * std::expm1(x);
  }
  template <class T>
  CONVOY_HOST_DEVICE T derivative(T x) const {
    return x > 0 ? T(1) : T(alpha) * exponential(x);
  }
};

struct Sigmoid {
  static constexpr std::string_view name = "sigmoid";
  template <class T>
  CONVOY_HOST_DEVICE T value(T x) const {
    return logistic(x);
  }
  template <class T>
  CONVOY_HOST_DEVICE T derivative(T x) const {
    return logistic_derivative(x);
  }
};

/// A sigmoid that, at the end of a classifier, asks for binary cross-entropy.
struct LogisticOutput : Sigmoid {
  static constexpr std::string_view name = "logistic_output";
};

struct Tanh {
  static constexpr std::string_view name = "tanh";
  template <class T>
  CONVOY_HOST_DEVICE T value(T x) const {
    return std::tanh(x);
  }
  template <class T>
  CONVOY_HOST_DEVICE T derivative(T x) const {
    return 4 * logistic_derivative(2 * x);
  }
};

struct Silu {
  static constexpr std::string_view name = "silu";
  template <class T>
  CONVOY_HOST_DEVICE T value(T x) const {
    return x * logistic(x);
  }
  template <class T>
  CONVOY_HOST_DEVICE T derivative(T x) const {
    const T gate = logistic(x);
    return gate + x * gate * (1 - gate);
  }
};

struct Softplus {
  static constexpr std::string_view name = "softplus";
  static constexpr Precision precision = Precision::full;
  template <class T>
  CONVOY_HOST_DEVICE T value(T x) const {
    return Relu{}.value(x) + std::log1p(exponential(-std::fabs(x)));
  }
  template <class T>
  CONVOY_HOST_DEVICE T derivative(T x) const {
    return logistic(x);
  }
};

struct HardSigmoid {
  static constexpr std::string_view name = "hardsigmoid";
  template <class T>
  CONVOY_HOST_DEVICE T value(T x) const {
    return Clamp{0, 1}.value(x / 6 + T(0.5));
  }
  template <class T>
  CONVOY_HOST_DEVICE T derivative(T x) const {
    return std::fabs(x) < 3 ? T(1) / 6 : T(0);
  }
};

struct HardSwish {
  static constexpr std::string_view name = "hardswish";
  template <class T>
  CONVOY_HOST_DEVICE T value(T x) const {
    return x <= -3 ? T(0) : x * HardSigmoid{}.value(x);
  }
  template <class T>
  CONVOY_HOST_DEVICE T derivative(T x) const {
    if (x <= -3) return 0;
    return x >= 3 ? T(1) : x / 3 + T(0.5);
  }
};

struct NormalCdf {
  static constexpr std::string_view name = "normal_cdf";
  template <class T>
  CONVOY_HOST_DEVICE T value(T x) const {
    return normal_at(x).cdf;
  }
  template <class T>
  CONVOY_HOST_DEVICE T derivative(T x) const {
    return normal_at(x).density;
  }
};

struct NormalQuantile {
  static constexpr std::string_view name = "normal_quantile";
  static constexpr Precision precision = Precision::full;
  CONVOY_HOST_DEVICE static Clamp range() { return {1.0 / 256, 255.0 / 256}; }
  template <class T>
  CONVOY_HOST_DEVICE T value(T x) const {
    return inverse_normal_cdf(range().value(x));
  }
  template <class T>
  CONVOY_HOST_DEVICE T derivative(T x) const {
    return range().derivative(x) / normal_at(value(x)).density;
  }
};

/// Rounds to the nearest of 256 levels, as ONNX's QuantizeLinear and DequantizeLinear do in turn.
/// Level q stands for (q - zero_point) * scale. The derivative passes straight through the
/// rounding.
struct FakeQuantize {
  static constexpr std::string_view name = "fake_quantize";
  double scale = 1;
  double zero_point = 0;

  void attributes(auto& visit) {
    visit("scale", scale);
    visit("zero_point", zero_point);
  }
  template <class T>
  CONVOY_HOST_DEVICE T value(T x) const {
    // A sum with this keeps no fraction, and rounds ties to even.
    const T shifter = T(sizeof(T) == sizeof(double) ? 0x1.8p52 : 0x1.8p23);
    const T level = Clamp{-zero_point, 255 - zero_point}.value(x * T(1 / scale));
    return (level + shifter - shifter) * T(scale);
  }
  template <class T>
  CONVOY_HOST_DEVICE T derivative(T x) const {
    return Clamp{-zero_point, 255 - zero_point}.derivative(x * T(1 / scale));
  }
};

/// Being listed here gives a formula its kernels and its gradient, and lets models hold it.
template <template <class> class Wrap>
using ForEachUnaryFormula =
    OpList<Wrap<Affine>, Wrap<Quotient>, Wrap<Reciprocal>, Wrap<Exp>, Wrap<Log>, Wrap<Sqrt>,
           Wrap<Square>, Wrap<Abs>, Wrap<Clamp>, Wrap<Relu>, Wrap<LeakyRelu>, Wrap<Elu>, Wrap<Gelu>,
           Wrap<Sigmoid>, Wrap<LogisticOutput>, Wrap<Tanh>, Wrap<Silu>, Wrap<Softplus>,
           Wrap<HardSigmoid>, Wrap<HardSwish>, Wrap<NormalCdf>, Wrap<NormalQuantile>, Wrap<Floor>,
           Wrap<Erf>, Wrap<FakeQuantize>>;

template <class Formula>
using Itself = Formula;
using UnaryFormulas = ForEachUnaryFormula<Itself>;

}  // namespace convoy::detail
