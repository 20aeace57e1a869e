#pragma once

#include <algorithm>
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

}  // namespace convoy::detail
