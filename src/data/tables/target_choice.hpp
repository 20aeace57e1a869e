// Which columns of a table hold its targets.
#pragma once

#include "data/tables/target_column.hpp"

namespace convoy::detail {

struct TargetPlaces {
  std::vector<int64_t> columns;
  /// Otherwise several columns are one label, with a column for each class.
  bool hold_tags = false;
  /// Why others may be meant.
  std::optional<std::string> doubt = {};

  [[nodiscard]] TargetReader reader(const Table& table, const ReadOptions& options) const;
};

/// The columns that the user has named, or that training had; or else, if targets are wanted, the
/// last that are free, unless others plainly are the targets. `files` is the column that names the
/// pictures, unless the table holds their pixels.
TargetPlaces find_targets(const Table& table, const ReadOptions& options, const ChosenRoles& roles,
                          std::optional<int64_t> files, bool has_pictures);

/// Throws MissingTargets.
[[noreturn]] void fail_for_lack_of(const Table& table, const std::string& name);

/// For the model of the options, which has learnt from a table.
TargetPlaces find_model_targets(const Table& table, const ReadOptions& options);

}  // namespace convoy::detail
