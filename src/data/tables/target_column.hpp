#pragma once

#include "data/tables/row_checks.hpp"

namespace convoy::detail {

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

}  // namespace convoy::detail
