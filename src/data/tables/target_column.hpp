#pragma once

#include "data/samples.hpp"

namespace convoy::detail {

/// The column of a table that holds labels or numbers to learn.
class TargetColumn {
 public:
  /// `kind` is not `none`.
  TargetColumn(Table table, int64_t column, TargetKind kind);

  /// Why the row has no usable target, if it has none.
  [[nodiscard]] std::optional<std::string> fault(int64_t row) const;
  /// Sets the labels or the numbers of `samples` from these rows, of which none has a fault.
  void read(const std::vector<int64_t>& rows, Samples& samples) const;

 private:
  Table table_;
  int64_t column_;
  TargetKind kind_;
  bool is_text_;
};

}  // namespace convoy::detail
