// Finds the files that hold pictures' targets, by what their paths have in common.
#pragma once

#include <string>
#include <vector>

#include "data/layouts/inventory.hpp"

namespace convoy::detail {

/// A picture, and a file that goes with it.
struct Match {
  /// Places in the two lists.
  std::array<size_t, 2> files;
  /// For each, the words of its path that the other's lacks, and those that name a role. Files that
  /// play one role have the same: "gt", "fine", "label", "ids".
  std::array<NameWords, 2> kinds;
};

/// Pairs files of the same stem, in the same part and in subfolders of the same names. Failing
/// that, a stem may also have words for roles, an addition, or a start, an end or words that all on
/// its side have. A file may be in several matches.
std::vector<Match> match_files(const Inventory& inventory, const std::vector<std::string>& pictures,
                               const std::vector<std::string>& partners);

/// A pattern for the files that play the same role as `file`, whose partner is `other`.
std::string pattern_like(const Inventory& inventory, std::string_view file, std::string_view other);

}  // namespace convoy::detail
