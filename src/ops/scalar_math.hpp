// Transcendental functions for kernels. In double they are the library's. Otherwise they are free
// of branches and calls, and take a float or one of the CPU's vectors of floats.
#pragma once

#include <cmath>

#include "graph/portable.hpp"

namespace convoy::detail {

template <class T>
CONVOY_HOST_DEVICE auto is_nan(T x) {
  return x != x;  // NOLINT(misc-redundant-expression): the test that vectors have too
}

CONVOY_HOST_DEVICE inline double exponential(double x) { return std::exp(x); }

template <class Floats>
CONVOY_HOST_DEVICE Floats exponential(Floats x) {
#ifdef __CUDA_ARCH__
  return expf(x);
#else
  // e^x = 2^n e^r with |r| <= ln(2) / 2, where Taylor's series to r^7 is exact in float.
  using Integers = std::conditional_t<std::is_same_v<Floats, float>, int32_t, decltype(x < 0)>;
  x = x < -104 ? Floats{} - 104 : x;
  x = x > 89 ? Floats{} + 89 : x;
  // Adding this leaves the nearest integer in the low bits.
  constexpr float shifter = 0x1.8p23F;
  const Floats shifted = x * 1.44269504F + shifter;
  const Floats n = shifted - shifter;
  // ln(2) in two parts, the first of which multiplies exactly.
  const Floats r = x - n * 0.693359375F + n * 2.12194440e-4F;
  Floats series = 1.0F / 720 + r * (1.0F / 5040);
  series = 1.0F / 6 + r * (1.0F / 24 + r * (1.0F / 120 + r * series));
  series = 1 + r * (1 + r * (0.5F + r * series));
  // In two factors, so that the result can underflow and overflow by itself.
  const Integers power = bits_as<Integers>(shifted) - bits_as<int32_t>(shifter);
  const auto two_to = [](Integers k) { return bits_as<Floats>((k + 127) << 23); };
  return series * two_to(power >> 1) * two_to(power - (power >> 1));
#endif
}

/// The standard normal distribution at one point.
template <class T>
struct Normal {
  T cdf;
  T density;
};

inline constexpr double inverse_sqrt_two_pi = 0.3989422804014327;

CONVOY_HOST_DEVICE inline Normal<double> normal_at(double x) {
  return {0.5 * std::erfc(-x * 0.7071067811865476), inverse_sqrt_two_pi * std::exp(-0.5 * x * x)};
}

/// By Abramowitz and Stegun 26.2.17, within 7.5e-8. One exponential serves both values.
template <class Floats>
CONVOY_HOST_DEVICE Normal<Floats> normal_at(Floats x) {
#ifdef __CUDA_ARCH__
  const float bell = __expf(-0.5F * x * x);
  const float t = __fdividef(1, 1 + 0.2316419F * fabsf(x));
#else
  const Floats bell = exponential(-0.5F * x * x);
  const Floats t = 1 / (1 + 0.2316419F * (x < 0 ? -x : x));
#endif
  const Floats density = static_cast<float>(inverse_sqrt_two_pi) * bell;
  const Floats series = 1.781477937F + t * (-1.821255978F + t * 1.330274429F);
  const Floats tail = density * t * (0.319381530F + t * (-0.356563782F + t * series));
  return {x < 0 ? tail : 1 - tail, density};
}

template <class T>
CONVOY_HOST_DEVICE T logistic(T x) {
  return 1 / (1 + exponential(-x));
}

template <class T>
CONVOY_HOST_DEVICE T logistic_derivative(T x) {
  const T small = exponential(-std::fabs(x));
  return small / ((1 + small) * (1 + small));
}

/// The x at which the normal distribution reaches p, for p from 1/256 to 255/256. Abramowitz and
/// Stegun 26.2.23 comes within 4.5e-4, and each of Newton's steps doubles the digits.
template <class T>
CONVOY_HOST_DEVICE T inverse_normal_cdf(T p) {
#ifdef __CUDA_ARCH__
  return std::is_same_v<T, float> ? normcdfinvf(p) : normcdfinv(p);
#else
  const T tail = p < T(0.5) ? p : 1 - p;
  const T t = std::sqrt(-2 * std::log(tail));
  T x = (T(2.515517) + t * (T(0.802853) + t * T(0.010328))) /
            (1 + t * (T(1.432788) + t * (T(0.189269) + t * T(0.001308)))) -
        t;
  for (int step = 0; step < (std::is_same_v<T, float> ? 1 : 3); ++step) {
    const T cdf = std::erfc(x * T(-0.7071067811865476)) / 2;
    x -= (cdf - tail) / (T(inverse_sqrt_two_pi) * exponential(-x * x / 2));
  }
  return p < T(0.5) ? x : -x;
#endif
}

}  // namespace convoy::detail
