#pragma once

#include "data/tables/cell.hpp"
#include "data/tables/layout.hpp"

namespace convoy::detail {

/// For each column, the mark that its own numbers show or, failing that, the rest of the file.
/// Warns where that leaves a doubt whether 1,234 is a little over one or over a thousand.
std::vector<DecimalMark> find_decimal_marks(const Grid& grid, const TableLayout& layout,
                                            const std::string& file, Warnings& warnings);

}  // namespace convoy::detail
