// Tells the rows at the top of a file apart: titles, the header and data.
#pragma once

#include "data/tables/grid.hpp"
#include "data/tables/table.hpp"

namespace convoy::detail {

struct Heading {
  /// The first row of the table itself. Those above it are titles.
  int64_t top = 0;
  bool is_header = false;
  /// Whether that row could well be the opposite.
  bool is_doubtful = false;
};

/// The grid must have a row.
Heading find_heading(const Grid& grid, const TableHints& hints);

/// Whether the first row counts the others and their inputs, as in scikit-learn's tables:
/// "150,4,setosa,versicolor,virginica".
bool begins_with_counts(const Grid& grid);

}  // namespace convoy::detail
