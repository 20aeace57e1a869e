// Where a table's header and rows lie in its grid of cells.
#pragma once

#include "data/tables/grid.hpp"
#include "data/tables/table.hpp"

namespace convoy::detail {

// Tells the rows at the top of a file apart: titles, the header and data.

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

/// Where the table lies in its file's grid.
struct TableLayout {
  bool has_header = false;
  /// No two are the same, and none is empty.
  std::vector<std::string> names;
  /// The grid's column for the first of `names`.
  int64_t first_column = 0;
  /// The grid's rows that hold data.
  std::vector<int64_t> rows;
};

/// Throws unless the grid has rows of data, all of one length. `file` names it in messages.
TableLayout find_layout(const Grid& grid, const std::string& file, const TableHints& hints,
                        Warnings& warnings);

}  // namespace convoy::detail
