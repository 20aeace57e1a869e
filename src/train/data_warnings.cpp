#include "train/data_warnings.hpp"

#include <algorithm>

#include "base/errors.hpp"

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

}  // namespace convoy::detail
