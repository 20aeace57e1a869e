// sRGB and CIELAB. Each direction is two curves and two linear maps. A curve is written once, on
// numbers that carry a derivative along, and the gradient goes back through the same steps.
#pragma once

#include <array>
#include <cmath>

#include "graph/trace.hpp"

namespace convoy::detail {

/// A value, and how fast it changes with a curve's input.
template <class T>
struct Dual {
  T value;
  T derivative;

  [[nodiscard]] CONVOY_HOST_DEVICE Dual line(double scale, double shift) const {
    return {value * T(scale) + T(shift), derivative * T(scale)};
  }
  /// For a positive value.
  [[nodiscard]] CONVOY_HOST_DEVICE Dual power(double exponent) const {
#ifdef __CUDA_ARCH__
    const T lower = std::is_same_v<T, float> ? __powf(value, float(exponent - 1))
                                             : std::pow(value, T(exponent - 1));
#else
    const T lower = std::pow(value, T(exponent - 1));
#endif
    return {lower * value, derivative * (T(exponent) * lower)};
  }
  [[nodiscard]] CONVOY_HOST_DEVICE Dual cubed() const {
    return {value * value * value, derivative * (3 * value * value)};
  }
};

template <class T>
using Colour = std::array<T, 3>;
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

template <bool Transposed = false, class T>
CONVOY_HOST_DEVICE Colour<T> multiply(const ColourMatrix& m, const Colour<T>& x) {
  const auto at = [&](int i, int j) { return T(Transposed ? m[j][i] : m[i][j]); };
  Colour<T> y{};
  CONVOY_UNROLL
  for (int i = 0; i < 3; ++i) y[i] = at(i, 0) * x[0] + at(i, 1) * x[1] + at(i, 2) * x[2];
  return y;
}

/// A curve of each channel.
template <class T>
struct Curved {
  Colour<T> values, derivatives;

  template <class Curve>
  CONVOY_HOST_DEVICE Curved(const Colour<T>& x, const Curve& curve) {
    CONVOY_UNROLL
    for (int c = 0; c < 3; ++c) {
      const Dual<T> y = curve(Dual<T>{x[c], 1});
      values[c] = y.value;
      derivatives[c] = y.derivative;
    }
  }
  [[nodiscard]] CONVOY_HOST_DEVICE Colour<T> gradient(const Colour<T>& dy) const {
    return {dy[0] * derivatives[0], dy[1] * derivatives[1], dy[2] * derivatives[2]};
  }
};

/// A conversion's result, and the gradient of its input. Whichever is not read costs nothing.
template <class T>
struct ConvertedColour {
  Colour<T> y, dx;
};

inline constexpr double srgb_knee = 0.04045;
inline constexpr double lab_toe_slope = 24389.0 / 27 / 116;
inline constexpr double lab_toe_shift = 16.0 / 116;

struct RgbToLab {
  static constexpr std::string_view name = "rgb_to_lab";

  template <class T>
  CONVOY_HOST_DEVICE static ConvertedColour<T> convert(const Colour<T>& rgb, const Colour<T>& dy) {
    constexpr ColourMatrix matrix = rgb_to_xyz_matrix();
    const Curved<T> linear(rgb, [](Dual<T> x) {
      return x.value <= T(srgb_knee) ? x.line(1 / 12.92, 0)
                                     : x.line(1 / 1.055, 0.055 / 1.055).power(2.4);
    });
    const Curved<T> curved(multiply(matrix, linear.values), [](Dual<T> t) {
      return t.value > T(216.0 / 24389) ? t.power(1.0 / 3) : t.line(lab_toe_slope, lab_toe_shift);
    });
    const Colour<T>& f = curved.values;
    const Colour<T> df{5 * dy[1], T(1.16) * dy[0] - 5 * dy[1] + 2 * dy[2], -2 * dy[2]};
    return {{T(1.16) * f[1] - T(0.16), 5 * (f[0] - f[1]), 2 * (f[1] - f[2])},
            linear.gradient(multiply<true>(matrix, curved.gradient(df)))};
  }
};

struct LabToRgb {
  static constexpr std::string_view name = "lab_to_rgb";

  template <class T>
  CONVOY_HOST_DEVICE static ConvertedColour<T> convert(const Colour<T>& lab, const Colour<T>& dy) {
    constexpr ColourMatrix matrix = inverse_of(rgb_to_xyz_matrix());
    const T middle = lab[0] * T(1 / 1.16) + T(0.16 / 1.16);
    const Curved<T> xyz(
        {middle + T(0.2) * lab[1], middle, middle - T(0.5) * lab[2]}, [](Dual<T> f) {
          return f.value > T(6.0 / 29) ? f.cubed()
                                       : f.line(1 / lab_toe_slope, -lab_toe_shift / lab_toe_slope);
        });
    const Curved<T> rgb(multiply(matrix, xyz.values), [](Dual<T> x) {
      x = x.value <= T(srgb_knee / 12.92) ? x.line(12.92, 0) : x.power(1 / 2.4).line(1.055, -0.055);
      return x.value < 0 ? Dual<T>{0, 0} : (x.value > 1 ? Dual<T>{1, 0} : x);
    });
    const Colour<T> df = xyz.gradient(multiply<true>(matrix, rgb.gradient(dy)));
    return {rgb.values, {(df[0] + df[1] + df[2]) * T(1 / 1.16), T(0.2) * df[0], T(-0.5) * df[2]}};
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
