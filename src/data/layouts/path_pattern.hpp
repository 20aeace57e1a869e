// The patterns by which users pick files, and parts of their paths.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace convoy::detail {

/// Whether a shell pattern matches some names in a row of the path: a folder, a file, or both.
bool matches_pattern(const std::string& pattern, std::string_view path);
/// The pattern that matches only this text.
std::string literal_pattern(std::string_view text);
/// "DIV2K_*_HR" for "DIV2K_train_HR".
std::string pattern_for_any_part(std::string_view name);

using PathPart = std::function<std::optional<std::string>(std::string_view path)>;

/// Finds a regular expression in the file's name or else in its whole path, and gives its groups,
/// or without any the match. Throws a UsageError, which names `flag`, for a malformed one.
PathPart path_part_finder(const std::string& expression, std::string_view flag);

}  // namespace convoy::detail
