// Tables that list picture files.
#pragma once

#include <optional>
#include <string>
#include <vector>
#include "base/files.hpp"
#include "data/samples.hpp"
#include "data/tables/column_names.hpp"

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

// Tables whose rows name picture files.

/// The first column that names pictures, of those that have no role yet.
std::optional<int64_t> find_picture_column(const Table& table, const ChosenRoles& roles,
                                           Warnings& warnings);

/// For a table that seems to list none: says so if the pictures that a column names lie in some
/// other folder beside it, since those may be the inputs that are meant.
std::optional<std::string> doubt_about_names(const Table& table, const ChosenRoles& roles);

/// Sets the pictures of `samples` from `column` and, from `target`, their labels, numbers or
/// partners.
void read_picture_list(const Table& table, int64_t column, std::optional<int64_t> target,
                       const ReadOptions& options, Samples& samples);

}  // namespace convoy::detail
