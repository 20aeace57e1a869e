#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/files.hpp"

namespace convoy::detail {

/// Finds the picture files that a table names.
class PictureFinder {
 public:
  explicit PictureFinder(const Path& table);

  /// `name` may lack its suffix, may have Windows's backslashes, and its accents in either form.
  [[nodiscard]] std::optional<Path> find(std::string name) const;
  /// The folders in which it looks, for a message.
  [[nodiscard]] std::string folders() const;

 private:
  [[nodiscard]] std::optional<Path> find_as_spelt(const std::string& name) const;

  std::vector<Path> folders_;
};

}  // namespace convoy::detail
