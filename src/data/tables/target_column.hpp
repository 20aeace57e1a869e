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

/// The column of a table that holds labels or numbers to learn.
class TargetColumn {
 public:
  /// The options must want targets.
  TargetColumn(Table table, int64_t column, const ReadOptions& options);

  /// That a row has a usable target. The check refers to this object.
  [[nodiscard]] RowCheck check() const;
  /// Sets the labels or the numbers of `samples` from these rows, which have passed the check.
  void read(const std::vector<int64_t>& rows, Samples& samples) const;

 private:
  [[nodiscard]] std::optional<std::string> fault(int64_t row) const;

  Table table_;
  int64_t column_;
  TargetKind kind_;
  bool is_text_;
};

// Signs that a table's last column is not the one thing to learn from it.

/// Why `target`, which nobody has named, may be the wrong column or only a part of the answer, and
/// what settles that. `pictures` is the column that names pictures, if the table lists some.
std::optional<std::string> doubt_about_target(const Table& table, const ChosenRoles& roles,
                                              int64_t target, std::optional<int64_t> pictures);

}  // namespace convoy::detail
