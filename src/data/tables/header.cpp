#include "data/tables/layout.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "data/pictures/picture.hpp"
#include "data/tables/cell.hpp"
#include "data/tables/column_names.hpp"

namespace convoy::detail {
namespace {

constexpr int64_t most_title_rows = 50;

/// Numbers and the names of pictures are data. Any other text may also be a column's name.
bool is_datum(std::string_view cell) {
  return spells_number(cell) || is_named_like_a_picture(cell);
}

bool is_word(std::string_view cell) { return !means_missing(cell) && !is_datum(cell); }

int64_t count_filled(const Grid& grid, int64_t row) {
  return grid.length(row) - std::ranges::count(grid.cells(row), "");
}

/// Such as "# exported in May", or "Year:" before a value.
bool is_comment(const Grid& grid, int64_t row) {
  return grid.cell(row, 0).starts_with('#') || grid.cell(row, 0).ends_with(':');
}

bool is_word_above_data(const Grid& grid, int64_t row, int64_t column) {
  if (!is_word(grid.cell(row, column))) return false;
  int64_t balance = 0;
  for (int64_t below = row + 1; below < std::min(grid.count(), row + sampled_rows); ++below) {
    const std::string_view cell = grid.cell(below, column);
    if (!means_missing(cell)) balance += is_datum(cell) ? 1 : -1;
  }
  return balance > 0;
}

bool recurs_below(const Grid& grid, int64_t row, int64_t column) {
  for (int64_t below = row + 1; below < grid.count(); ++below) {
    if (grid.cell(below, column) == grid.cell(row, column)) return true;
  }
  return false;
}

/// Whether it is a word that never recurs, above a few that do all the time.
bool is_word_above_labels(const Grid& grid, int64_t row, int64_t column) {
  if (!is_word(grid.cell(row, column)) || recurs_below(grid, row, column)) return false;
  std::unordered_set<std::string_view> distinct;
  for (int64_t below = row + 1; below < grid.count(); ++below) {
    distinct.insert(grid.cell(below, column));
  }
  return !distinct.empty() && 10 * std::ssize(distinct) <= grid.count() - row;
}

/// Whether the row begins "0,1,2" and goes on so, as pandas names columns by default.
bool numbers_the_columns(const Grid& grid, int64_t row) {
  int64_t next = 0;
  for (const std::string_view cell : grid.cells(row)) {
    if (spells_number(cell) && cell != std::to_string(next++)) return false;
  }
  return next >= 3;
}

/// Numbers that name columns are whole, as years are, or many and in order, as wavelengths are.
bool could_be_names(const std::vector<std::string_view>& cells) {
  std::vector<double> numbers;
  for (const std::string_view cell : cells) {
    std::optional<double> value = parse_number(cell, DecimalMark::point);
    if (!value) value = parse_number(cell, DecimalMark::comma);
    if (value) numbers.push_back(*value);
  }
  const bool are_in_order =
      std::ranges::is_sorted(numbers) || std::ranges::is_sorted(numbers, std::greater{});
  return (numbers.size() >= 5 && are_in_order) ||
         std::ranges::all_of(numbers, [](double value) { return value == std::round(value); });
}

/// Whether a row is the header, by how it differs from those below it.
Heading judge_row(const Grid& grid, int64_t row, const TableHints& hints) {
  const auto count_columns = [&](const auto& test) {
    int64_t count = 0;
    for (int64_t column = 0; column < grid.length(row); ++column) {
      count += test(grid, row, column) ? 1 : 0;
    }
    return count;
  };
  const std::vector<std::string_view> cells = grid.cells(row);
  const bool has_model = hints.width > 0;
  const int64_t data = std::ranges::count_if(cells, is_datum);
  const int64_t words_above_data = count_columns(is_word_above_data);
  if (words_above_data > data) return {row, true};
  if (data > 0) {
    // A model's own header has been looked for, so with a model this is data, if perhaps bad data.
    const bool is_header = !has_model && could_be_names(cells) &&
                           (words_above_data > 0 || numbers_the_columns(grid, row) ||
                            count_columns(is_word_above_labels) > 0);
    return {row, is_header, is_header};
  }
  const auto is_known = [&](std::string_view cell) { return hints.values.contains(cell); };
  if (std::ranges::any_of(cells, is_known) || std::ranges::none_of(cells, is_word)) return {row};
  if (2 * count_columns(recurs_below) >= grid.length(row)) return {row, false, !has_model};
  return {row, true};
}

/// Whether a row has most of the names that a model knows.
bool repeats_header(const Grid& grid, int64_t row, const std::vector<std::string>& names) {
  const std::vector<std::string_view> cells = grid.cells(row);
  std::unordered_set<std::string> keys;
  for (const std::string_view cell : cells) keys.insert(name_key(cell));
  int64_t found = 0;
  bool has_word = false;
  for (const std::string& name : names) {
    if (!keys.contains(name_key(name))) continue;
    ++found;
    has_word = has_word || !spells_number(name);
  }
  if (has_word) return 2 * found >= std::ssize(names) && 2 * found > count_filled(grid, row);
  // Names that are numbers could be data, unless they all stand in their places.
  const auto in_place = std::ranges::mismatch(cells, names).in1 - cells.begin();
  return in_place >= std::max<int64_t>(2, std::ssize(names) - 1);
}

/// The first row from `begin` that is as long as the table's, and mostly filled; or else `begin`.
int64_t first_full_row(const Grid& grid, int64_t begin) {
  const int64_t usual = grid.usual_length();
  const int64_t end = std::min(grid.count(), most_title_rows);
  int64_t fullest = 0;
  for (int64_t row = begin; row < end; ++row) {
    if (grid.length(row) == usual) fullest = std::max(fullest, count_filled(grid, row));
  }
  for (int64_t row = begin; row < end; ++row) {
    const int64_t filled = count_filled(grid, row);
    const bool fits = grid.length(row) == usual || filled == fullest;
    if (fits && 2 * filled > fullest && !is_comment(grid, row)) return row;
  }
  return begin;
}

/// Whether a row that is not full may yet be data: with gaps or, by mistake, of the wrong length.
bool may_be_uneven_data(const Grid& grid, int64_t row) {
  const int64_t data = std::ranges::count_if(grid.cells(row), is_datum);
  if (grid.length(row) == grid.usual_length()) return data > 0;
  return data > 1 && !is_comment(grid, row);
}

/// Whether a row that is not full may yet be a header: one with gaps, a '#', or a name too few.
bool may_be_uneven_header(const Grid& grid, int64_t row) {
  const int64_t excess = std::abs(grid.length(row) - grid.usual_length());
  const bool is_lone_title = count_filled(grid, row) == 1 && !grid.cell(row, 0).empty();
  return !is_lone_title && excess <= (is_comment(grid, row) ? 0 : 1);
}

}  // namespace

bool begins_with_counts(const Grid& grid) {
  const std::string_view rows = grid.cell(0, 0);
  if (rows != std::to_string(grid.count() - 1) && rows != std::to_string(grid.count() - 2)) {
    return false;
  }
  return grid.length(0) > 2 && grid.cell(0, 1) == std::to_string(grid.usual_length() - 1) &&
         grid.count() > 2 && !spells_number(grid.cell(0, 2)) && spells_number(grid.cell(2, 2));
}

Heading find_heading(const Grid& grid, const TableHints& hints) {
  if (!hints.names.empty()) {
    for (int64_t row = 0; row < std::min(grid.count(), most_title_rows); ++row) {
      if (repeats_header(grid, row, hints.names)) return {row, true};
    }
  }
  const int64_t begin = begins_with_counts(grid) ? 1 : 0;
  Heading heading = judge_row(grid, first_full_row(grid, begin), hints);
  if (heading.is_header) return heading;

  while (heading.top > begin && may_be_uneven_data(grid, heading.top - 1)) --heading.top;
  if (heading.top > begin && may_be_uneven_header(grid, heading.top - 1)) {
    const Heading above = judge_row(grid, heading.top - 1, hints);
    if (above.is_header || grid.length(above.top) == grid.usual_length()) return above;
  }
  return heading;
}

}  // namespace convoy::detail
