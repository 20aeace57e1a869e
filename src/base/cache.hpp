#pragma once

#include <cstdlib>
#include <filesystem>
#include <optional>

namespace convoy::detail {

/// Where Convoy keeps what it can make or fetch again. It may not exist yet, and a user without
/// a home has none.
inline std::optional<std::filesystem::path> cache_folder() {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  if (cache && *cache) return std::filesystem::path(cache) / "convoy";
  return home && *home ? std::optional(std::filesystem::path(home) / ".cache/convoy")
                       : std::nullopt;
}

}  // namespace convoy::detail
