#include "data/layouts/path_pattern.hpp"

#include <fnmatch.h>

#include <regex>

#include "base/errors.hpp"
#include "base/text.hpp"

namespace convoy::detail {

bool matches_pattern(const std::string& pattern, std::string_view path) {
  const std::string whole = composed(path);
  for (size_t begin = 0;; ++begin) {
    if (fnmatch(pattern.c_str(), &whole[begin], FNM_PATHNAME | FNM_LEADING_DIR) == 0) return true;
    begin = whole.find('/', begin);
    if (begin == std::string::npos) return false;
  }
}

std::string literal_pattern(std::string_view text) {
  std::string pattern;
  for (const char letter : text) {
    if (std::string_view("*?[\\").find(letter) != std::string_view::npos) pattern += '\\';
    pattern += letter;
  }
  return pattern;
}

std::string pattern_for_any_part(std::string_view name) {
  const std::string lower = lower_case(name);
  for (const std::string_view word :
       {"training", "train", "validation", "valid", "val", "testing", "test"}) {
    if (const size_t at = lower.find(word); at != std::string::npos)
      return literal_pattern(name.substr(0, at)) + "*" +
             literal_pattern(name.substr(at + word.size()));
  }
  return literal_pattern(name);
}

PathPart path_part_finder(const std::string& expression, std::string_view flag) try {
  return [wanted = std::regex(composed(expression))](std::string_view path) {
    const std::string whole = composed(path), name = whole.substr(whole.rfind('/') + 1);
    std::smatch match;
    if (!std::regex_search(name, match, wanted) && !std::regex_search(whole, match, wanted))
      return std::optional<std::string>();
    std::string part = match.str(match.size() > 1 ? 1 : 0);
    for (size_t group = 2; group < match.size(); ++group) {
      if (match[group].matched) part += (part.empty() ? "" : " ") + match.str(group);
    }
    return part.empty() ? std::nullopt : std::optional(part);
  };
} catch (const std::regex_error&) {
  fail<UsageError>("{} '{}' is no regular expression, such as '^([a-z]+)_'", flag, expression);
}

}  // namespace convoy::detail
