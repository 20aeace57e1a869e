#include "report/axis.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace convoy::detail {
namespace {

constexpr double kLargestDrawable = 1e100;
/// Keeps 0.3 / 0.1 from counting as less than three steps.
constexpr double kRoundingSlack = 1e-6;

/// The least of 1, 2, 5, 10, 20 and so on that covers `length` in about six steps.
double round_step(double length) {
  const double least = length / 6;
  const double power = std::pow(10, std::floor(std::log10(least)));
  for (const double digit : {1, 2, 5}) {
    if (digit * power >= least) return digit * power;
  }
  return 10 * power;
}

int64_t steps_below(double value, double step) {
  return static_cast<int64_t>(std::floor(value / step + kRoundingSlack));
}

int64_t steps_above(double value, double step) { return -steps_below(-value, step); }

double magnitude_of(Extent values) { return std::max(std::abs(values.low), std::abs(values.high)); }

/// Values that differ only by rounding are measured from zero, so that they look as flat as they
/// are.
Extent with_some_length(Extent values) {
  if (magnitude_of(values) < 1 / kLargestDrawable) return {0, 1};
  if (values.length() < 1e-6 * magnitude_of(values)) values.include(0);
  return values;
}

std::string tick_label(double value, double step, double magnitude) {
  // Written out, such labels would run into each other under a narrow chart.
  if (step >= 1e3 && magnitude < 1e12 && value != 0) {
    const int thousands = static_cast<int>(std::log10(magnitude) / 3);
    return fmt::format("{:.8g}{}", value / std::pow(1e3, thousands), "kMGT"[thousands - 1]);
  }
  if (magnitude >= 1e7 || magnitude < 1e-4) return fmt::format("{:.8g}", value);
  return fmt::format("{:.{}f}", value, std::max<int64_t>(0, -steps_below(std::log10(step), 1)));
}

}  // namespace

bool is_drawable(double value) { return std::abs(value) <= kLargestDrawable; }

void Extent::include(double value) {
  if (!is_drawable(value)) return;
  low = std::min(low, value);
  high = std::max(high, value);
}

Axis Axis::linear(Extent values, std::string_view suffix) {
  values = with_some_length(values);
  const double step = round_step(values.length());
  const int64_t first = steps_below(values.low, step);
  const int64_t last = steps_above(values.high, step);
  Axis axis({first * step, last * step});
  for (int64_t i = first; i <= last; ++i) {
    axis.ticks_.push_back(
        {i * step, tick_label(i * step, step, magnitude_of(axis.ends_)).append(suffix)});
  }
  return axis;
}

Axis Axis::logarithmic(Extent values) {
  const Extent exponents = {std::log10(values.low), std::log10(values.high)};
  const double margin = exponents.length() / 20;
  Axis axis({exponents.low - margin, exponents.high + margin});
  axis.is_logarithmic_ = true;

  const double step = std::max(1.0, round_step(exponents.length()));
  const auto digits = exponents.length() < 2.5 ? std::vector{1, 2, 5} : std::vector{1};
  for (int64_t i = steps_below(axis.ends_.low, step); i * step <= axis.ends_.high; ++i) {
    for (const int digit : digits) {
      const double value = digit * std::pow(10, i * step);
      const double place = axis.place(value);
      if (place >= 0 && place <= 1) axis.ticks_.push_back({value, fmt::format("{:g}", value)});
    }
  }
  return axis;
}

Axis Axis::counting(Extent values) {
  Axis axis(values.length() > 0 ? values : Extent{values.low - 0.5, values.high + 0.5});
  const double step = std::max(1.0, round_step(axis.ends_.length()));
  for (int64_t i = steps_above(values.low, step); i * step <= values.high; ++i) {
    axis.ticks_.push_back({i * step, fmt::format("{:.0f}", i * step)});
  }
  return axis;
}

double Axis::place(double value) const {
  return ((is_logarithmic_ ? std::log10(value) : value) - ends_.low) / ends_.length();
}

}  // namespace convoy::detail
