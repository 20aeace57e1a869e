#pragma once

#include <nlohmann/json.hpp>

#include "base/limits.hpp"

namespace convoy::detail {

/// For text from a file. Unlike the ordered kind, this one's objects take many keys quickly. Throws
/// an Error for deep nesting, and nlohmann's own exceptions for all else.
inline nlohmann::json parse_json(std::string_view text) {
  // Counted here: the parser's own callbacks take quadratic time on long lists.
  int64_t depth = 0;
  bool is_in_string = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '"') is_in_string = !is_in_string;
    if (is_in_string && letter == '\\') ++at;
    if (is_in_string) continue;
    if (letter == '[' || letter == '{') limits::nesting.require(++depth);
    if (letter == ']' || letter == '}') --depth;
  }
  return nlohmann::json::parse(text);
}

}  // namespace convoy::detail
