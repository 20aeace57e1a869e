// Text: its case, its numbers, its encoding and its Unicode forms.
#pragma once

#include <algorithm>
#include <charconv>
#include <optional>
#include <string>
#include <string_view>

namespace convoy::detail {

/// Only ASCII letters change, whatever the locale.
constexpr char lower_letter(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter + ('a' - 'A')) : letter;
}

inline std::string lower_case(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), lower_letter);
  return result;
}

/// The number that the whole text spells in decimal, as C writes it, if the type can hold it.
template <class Number>
std::optional<Number> number_in(std::string_view text) {
  Number number{};
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc{} && stop == text.end() ? std::optional(number) : std::nullopt;
}

// From bytes to text, and the one form in which names are compared.

struct Decoded {
  /// In UTF-8, up to the first byte that is not valid in the encoding.
  std::string text;
  bool is_whole = false;
};

/// Throws a UsageError unless iconv knows the encoding.
Decoded decode(std::string_view bytes, const std::string& encoding);

/// In Unicode's normal form C, since systems differ in how they store accents. Bytes that are not
/// UTF-8 stay as they are.
std::string composed(std::string_view name);
/// In normal form D, as macOS names files.
std::string decomposed(std::string_view name);

}  // namespace convoy::detail
