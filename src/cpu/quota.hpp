#pragma once

#include <filesystem>
#include <optional>

namespace convoy::detail::cpu {

/// How many cores' time this process's control groups allow, if they set a limit. It is rounded
/// down, but to at least 1: a thread that is throttled holds up all the others.
std::optional<int> cores_in_quota(const std::filesystem::path& root = "/");

}  // namespace convoy::detail::cpu
