#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace convoy::detail {

/// The number that the whole text spells in decimal, as C writes it, if the type can hold it.
template <class Number>
std::optional<Number> number_in(std::string_view text) {
  Number number{};
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc{} && stop == text.end() ? std::optional(number) : std::nullopt;
}

}  // namespace convoy::detail
