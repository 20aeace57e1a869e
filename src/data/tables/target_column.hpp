// The targets in a table: which column holds them, and which rows have usable ones.
#pragma once

#include <functional>
#include "data/samples.hpp"
#include "data/tables/column_names.hpp"

namespace convoy::detail {

/// Something that a row needs in one column. `fault` says why the row lacks it, if it does.
struct RowCheck {
  int64_t column;
  std::function<std::optional<std::string>(int64_t row)> fault;
};

/// The rows that pass every check. Any other is an error or, with `skip_bad`, joins `skipped`.
std::vector<int64_t> sound_rows(const Table& table, const std::vector<RowCheck>& checks,
                                bool skip_bad, std::vector<Skipped>& skipped);

/// How the targets of a table are read.
struct TargetReader {
  /// That a row has usable targets.
  std::vector<RowCheck> checks;
  /// Sets the targets of `samples` from these rows, which have passed the checks.
  std::function<void(const std::vector<int64_t>& rows, Samples& samples)> read;
};

/// For a column of labels or numbers. The options must want targets.
TargetReader column_reader(const Table& table, int64_t column, const ReadOptions& options);

/// Such as "label" and "target".
bool is_named_for_targets(const Table& table, int64_t column);

/// The one free column that is plainly the target where `last` is not: one that is named so, or
/// that leads a numbered series.
std::optional<int64_t> evident_target(const Table& table, const ChosenRoles& roles, int64_t last,
                                      std::optional<int64_t> pictures);

/// Why the last column may not be the target that is meant, with the flag that settles it.
/// `pictures` is the column that lists pictures, if any. `are_tags` says that tags are read.
std::optional<std::string> doubt_about_target(const Table& table, const ChosenRoles& roles,
                                              int64_t target, std::optional<int64_t> pictures,
                                              bool are_tags);

}  // namespace convoy::detail
