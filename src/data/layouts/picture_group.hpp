// Finds which pictures of two groups belong together, by their names.
#pragma once

#include <array>
#include <string>
#include <utility>
#include <vector>

#include "base/files.hpp"

namespace convoy::detail {

/// A picture and its partner.
using FilePairs = std::vector<std::pair<std::string, std::string>>;

/// Pictures below one folder, indexed by what tells them apart: "21" for `21_training.tif`.
class PictureGroup {
 public:
  PictureGroup(Path folder, std::vector<std::string> files);

  [[nodiscard]] const Path& folder() const { return folder_; }
  [[nodiscard]] const std::vector<std::string>& files() const { return files_; }
  /// Nothing unless half of the smaller group has partners. A partner's name may go on, as
  /// `21_manual1.gif` does.
  [[nodiscard]] FilePairs pair_with(const PictureGroup& partners) const;
  /// Whether the names only count the pictures, as those of any other folder may.
  [[nodiscard]] bool is_only_numbered() const;

 private:
  /// One way to shorten the names.
  struct Keys {
    /// For each file, without the end that all of them have.
    std::vector<std::string> trimmed;
    /// With that end, and the file's place; sorted.
    std::vector<std::pair<std::string, size_t>> whole;
  };

  Path folder_;
  std::vector<std::string> files_;
  /// The path below the folder; the stem; and the stem without the start that all have.
  std::array<Keys, 3> keys_;
};

}  // namespace convoy::detail
