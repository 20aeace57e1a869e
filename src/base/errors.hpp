// Formatted errors. Not for .cu files: nvcc 13 cannot compile fmt 9 as C++20.
#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <vector>

#include "convoy/error.hpp"

namespace convoy::detail {

template <class Kind = Error, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
  throw Kind(fmt::format(message, std::forward<Args>(args)...));
}

/// "; did you mean 'x'?" when one of `known` is near `word`, and otherwise the list of them.
CONVOY_EXPORT std::string suggestion(std::string_view word,
                                     const std::vector<std::string_view>& known);

/// "1 sample" or "2 samples".
inline std::string counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

/// "a, b, c and 7 more"
std::string list_some(const std::vector<std::string>& names);

using Warnings = std::vector<std::string>;

template <class T>
struct FormatByToString : fmt::formatter<std::string_view> {
  auto format(const T& value, fmt::format_context& context) const {
    return fmt::formatter<std::string_view>::format(to_string(value), context);
  }
};

}  // namespace convoy::detail
