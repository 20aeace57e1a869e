#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace convoy::detail::cpu {

/// How many cores' time this process's control groups allow, if they set a limit. It is rounded
/// down, but to at least 1: a thread that is throttled holds up all the others.
std::optional<int> cores_in_quota(const std::filesystem::path& root = "/");

/// The machine's bytes, or fewer if a control group or `ulimit -v` says so.
int64_t usable_memory();

}  // namespace convoy::detail::cpu
