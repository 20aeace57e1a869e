#include "report/html.hpp"

#include <fmt/format.h>

#include <cmath>

namespace convoy::detail {

std::string with_commas(int64_t count) { return fmt::to_string(fmt::group_digits(count)); }

std::string abbreviated(int64_t count) {
  if (count < 10'000) return fmt::to_string(count);
  std::string_view prefixes = "kMGTPE";
  double scaled = count / 1e3;
  for (; scaled >= 999.5; scaled /= 1e3) prefixes.remove_prefix(1);
  return fmt::format("{:.{}f}{}", scaled, scaled < 9.95 ? 1 : 0, prefixes.front());
}

std::string rounded_figure(double value) {
  const bool is_whole = std::abs(value) >= 1e4 && std::abs(value) < 1e9;
  return is_whole ? with_commas(std::llround(value)) : fmt::format("{:.5g}", value);
}

std::string in_unit(double value, const Unit& unit) {
  if (std::isnan(value)) return "NaN";
  const std::string_view sign = unit.is_signed && value >= 0 ? "+" : "";
  if (std::isinf(value)) return fmt::format("{}∞{}", value < 0 ? "-" : sign, unit.suffix);
  const double shown = unit.scale * value;
  return fmt::format(
      "{}{}{}", sign,
      unit.decimals < 0 ? rounded_figure(shown) : fmt::format("{:.{}f}", shown, unit.decimals),
      unit.suffix);
}

std::string count_of(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", with_commas(count), noun, count == 1 ? "" : "s");
}

}  // namespace convoy::detail
