#include "train/data_warnings.hpp"

#include <algorithm>

#include "graph/errors.hpp"

namespace convoy::detail {

Warnings warnings_of(const Samples& samples) {
  Warnings warnings = samples.warnings;
  std::vector<std::string> unreadable;
  for (const Skipped& skipped : samples.skipped) {
    if (skipped.is_unreadable) unreadable.push_back(skipped.file);
  }
  if (!unreadable.empty()) {
    warnings.push_back(fmt::format("skipped {} that cannot be read: {}",
                                   counted(std::ssize(unreadable), "sample"),
                                   list_some(unreadable)));
  }
  if (const int64_t others = std::ssize(samples.skipped) - std::ssize(unreadable); others > 0) {
    const auto first = std::ranges::find(samples.skipped, false, &Skipped::is_unreadable);
    warnings.push_back(fmt::format("left out {} that `convoy info` lists, such as {}: {}",
                                   counted(others, "file"), first->file, first->reason));
  }
  return warnings;
}

std::string describe_copies(int64_t count, std::string_view part) {
  return fmt::format("the score of {} leaves out {} that training has too", part,
                     counted(count, "sample"));
}

std::string list_some(const std::vector<std::string>& names) {
  constexpr size_t most = 8;
  if (names.size() <= most) return fmt::format("{}", fmt::join(names, ", "));
  return fmt::format("{} and {} more", fmt::join(std::span(names).first(most), ", "),
                     names.size() - most);
}

}  // namespace convoy::detail
