// Tables that list picture files.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>
#include "base/files.hpp"
#include "data/samples.hpp"
#include "data/tables/target_column.hpp"

namespace convoy::detail {

/// Finds the picture files that a table names.
class PictureFinder {
 public:
  /// It looks in the table's own folder, and in those that are named for it or for pictures.
  explicit PictureFinder(const Path& table);
  /// It asks `find`, and looks nowhere itself.
  explicit PictureFinder(decltype(ReadOptions::find_picture) find) : given_(std::move(find)) {}

  /// If none of those has any of these names, looks for another folder beside the table that has
  /// nearly all, or else for several that share them. Throws a UsageError if two are equally
  /// likely. With `spares_classes`, a folder
  /// does not count if it may be one class among others.
  void search_for(const std::vector<std::string>& names, bool spares_classes);

  /// `name` may lack its suffix, may have Windows's backslashes, and its accents in either form.
  [[nodiscard]] std::optional<Path> find(std::string name) const;
  /// The folders in which it looks, for a message.
  [[nodiscard]] std::string folders() const;

 private:
  [[nodiscard]] PictureFinder within(std::vector<Path> folders) const;
  [[nodiscard]] bool finds_nearly_all(const std::vector<std::string>& names) const;
  [[nodiscard]] std::optional<Path> find_as_spelt(const std::string& name) const;

  Path table_;
  std::vector<Path> folders_;
  std::map<std::string, Path> scattered_;
  decltype(ReadOptions::find_picture) given_;
};

// Tables whose rows name picture files.

/// The first column that names pictures, of those that have no role yet.
std::optional<int64_t> find_picture_column(const Table& table, const ChosenRoles& roles,
                                           const ReadOptions& options, Warnings& warnings);

/// For a table that seems to list none: says so if the pictures that a column names lie scattered
/// over the folders beside it, since those may be the inputs that are meant.
std::optional<std::string> doubt_about_names(const Table& table, const ChosenRoles& roles);

/// Whether most of the column's cells end as the names of picture files do.
bool has_picture_suffixes(const Table& table, int64_t column);

/// Sets the pictures of `samples` from `column`, and their targets: the pictures that `partners`
/// names, and what `targets` reads.
void read_picture_list(const Table& table, int64_t column, std::optional<int64_t> partners,
                       const TargetReader& targets, const ReadOptions& options, Samples& samples);

}  // namespace convoy::detail
