// Whether 1,234 is a little over one, or over a thousand.
#pragma once

#include "data/samples.hpp"
#include "data/tables/layout.hpp"

namespace convoy::detail {

/// For each column, the mark that its own numbers show or, failing that, the rest of the file.
std::vector<Notation> find_notations(const Grid& grid, const TableLayout& layout);

/// The whole table of a file, with the marks that the user has named, or else those that the
/// model's columns had wherever a column's own numbers leave it open.
Table with_known_marks(const Table& table, const ReadOptions& options);

/// Throws if the value of a number in the column is a mere guess, and warns if it is in doubt.
void check_decimal_mark(const Table& whole, int64_t column, Warnings& warnings);

}  // namespace convoy::detail
