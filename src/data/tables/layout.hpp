#pragma once

#include "data/tables/grid.hpp"
#include "data/tables/table.hpp"

namespace convoy::detail {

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
