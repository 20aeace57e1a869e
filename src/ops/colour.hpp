// sRGB and CIELAB. Each direction is written once, on numbers that carry a derivative along, so
// its gradient needs no formula of its own.
#pragma once

#include <array>
#include <cmath>

#include "graph/trace.hpp"

namespace convoy::detail {

/// A value, and how fast it changes with one channel of the input.
template <class T>
struct Dual {
  T value;
  T derivative;

  [[nodiscard]] CONVOY_HOST_DEVICE Dual line(double scale, double shift) const {
    return {value * T(scale) + T(shift), derivative * T(scale)};
  }
  /// For a positive value.
  [[nodiscard]] CONVOY_HOST_DEVICE Dual power(double exponent) const {
    const T raised = std::pow(value, T(exponent));
    return {raised, derivative * T(exponent) * raised / value};
  }
  CONVOY_HOST_DEVICE friend Dual operator+(Dual a, Dual b) {
    return {a.value + b.value, a.derivative + b.derivative};
  }
  CONVOY_HOST_DEVICE friend Dual operator*(double scale, Dual a) { return a.line(scale, 0); }
};

template <class T>
using Colour = std::array<Dual<T>, 3>;
using ColourMatrix = std::array<std::array<double, 3>, 3>;

/// From linear sRGB to XYZ divided by D65's white.
CONVOY_HOST_DEVICE constexpr ColourMatrix rgb_to_xyz_matrix() {
  return {{{0.4124564 / 0.95047, 0.3575761 / 0.95047, 0.1804375 / 0.95047},
           {0.2126729, 0.7151522, 0.0721750},
           {0.0193339 / 1.08883, 0.1191920 / 1.08883, 0.9503041 / 1.08883}}};
}

/// Computed, since rounded published constants would not undo the matrix.
CONVOY_HOST_DEVICE constexpr ColourMatrix inverse_of(const ColourMatrix& m) {
  const auto cofactor = [&](int i, int j) {
    return m[(i + 1) % 3][(j + 1) % 3] * m[(i + 2) % 3][(j + 2) % 3] -
           m[(i + 1) % 3][(j + 2) % 3] * m[(i + 2) % 3][(j + 1) % 3];
  };
  const double determinant =
      m[0][0] * cofactor(0, 0) + m[0][1] * cofactor(0, 1) + m[0][2] * cofactor(0, 2);
  ColourMatrix inverse{};
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 3; ++j) inverse[i][j] = cofactor(j, i) / determinant;
  }
  return inverse;
}

template <class T>
CONVOY_HOST_DEVICE Colour<T> multiply(const ColourMatrix& m, const Colour<T>& x) {
  Colour<T> y{};
  CONVOY_UNROLL
  for (int i = 0; i < 3; ++i) y[i] = m[i][0] * x[0] + m[i][1] * x[1] + m[i][2] * x[2];
  return y;
}

inline constexpr double srgb_knee = 0.04045;
inline constexpr double lab_toe_slope = 24389.0 / 27 / 116;
inline constexpr double lab_toe_shift = 16.0 / 116;

struct RgbToLab {
  static constexpr std::string_view name = "rgb_to_lab";

  template <class T>
  CONVOY_HOST_DEVICE static Colour<T> convert(Colour<T> rgb) {
    CONVOY_UNROLL
    for (Dual<T>& x : rgb) {
      x = x.value <= T(srgb_knee) ? x.line(1 / 12.92, 0)
                                  : x.line(1 / 1.055, 0.055 / 1.055).power(2.4);
    }
    constexpr ColourMatrix matrix = rgb_to_xyz_matrix();
    Colour<T> f = multiply(matrix, rgb);
    CONVOY_UNROLL
    for (Dual<T>& t : f) {
      t = t.value > T(216.0 / 24389) ? t.power(1.0 / 3) : t.line(lab_toe_slope, lab_toe_shift);
    }
    return {f[1].line(1.16, -0.16), 5 * (f[0] + -1 * f[1]), 2 * (f[1] + -1 * f[2])};
  }
};

struct LabToRgb {
  static constexpr std::string_view name = "lab_to_rgb";

  template <class T>
  CONVOY_HOST_DEVICE static Colour<T> convert(Colour<T> lab) {
    const Dual<T> middle = lab[0].line(1 / 1.16, 0.16 / 1.16);
    Colour<T> xyz{middle + 0.2 * lab[1], middle, middle + -0.5 * lab[2]};
    CONVOY_UNROLL
    for (Dual<T>& f : xyz) {
      f = f.value > T(6.0 / 29) ? f.power(3)
                                : f.line(1 / lab_toe_slope, -lab_toe_shift / lab_toe_slope);
    }
    constexpr ColourMatrix matrix = inverse_of(rgb_to_xyz_matrix());
    Colour<T> rgb = multiply(matrix, xyz);
    CONVOY_UNROLL
    for (Dual<T>& x : rgb) {
      x = x.value <= T(srgb_knee / 12.92) ? x.line(12.92, 0) : x.power(1 / 2.4).line(1.055, -0.055);
      if (x.value < 0) x = {0, 0};
      if (x.value > 1) x = {1, 0};
    }
    return rgb;
  }
};

TensorType infer_colour(const TensorType& x);

template <class Formula>
struct ColourGrad {
  static constexpr std::string_view name = GradName<Formula>::value;
  static constexpr Precision precision = Precision::full;
  [[nodiscard]] TensorType infer(const TensorType& x, const TensorType&) const { return x; }
};

template <class Formula>
struct ColourMap {
  static constexpr std::string_view name = Formula::name;
  static constexpr Precision precision = Precision::full;
  [[nodiscard]] TensorType infer(const TensorType& x) const { return infer_colour(x); }
  void gradient(Backward& back, const Tensor& x, const Tensor& dy) const {
    back.add(x, apply_op(ColourGrad<Formula>{}, x, dy));
  }
};

using ColourOps =
    OpList<ColourMap<RgbToLab>, ColourMap<LabToRgb>, ColourGrad<RgbToLab>, ColourGrad<LabToRgb>>;

}  // namespace convoy::detail
