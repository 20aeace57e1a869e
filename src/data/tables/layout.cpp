#include "data/tables/layout.hpp"

#include <algorithm>
#include <array>
#include <unordered_set>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "data/tables/cell.hpp"

namespace convoy::detail {
namespace {

void report_heading(const Grid& grid, const Heading& heading, const std::string& file,
                    Warnings& warnings) {
  const int64_t line = grid.line(heading.top);
  if (heading.top > (begins_with_counts(grid) ? 1 : 0)) {
    warnings.push_back(
        fmt::format("{}: what stands above line {} is left out as a title", file, line));
  }
  if (heading.is_doubtful) {
    warnings.push_back(fmt::format("{}, line {}: this row is taken for {}", file, line,
                                   heading.is_header
                                       ? "the header, although it has numbers as data would"
                                       : "data and not for a header, because its words recur"));
  }
}

bool ends_with_totals(const Grid& grid) {
  static constexpr std::array<std::string_view, 4> words = {"total", "totals", "grand total",
                                                            "sum"};
  const int64_t last = grid.count() - 1;
  const std::string_view first_cell = grid.cell(last, 0);
  if (std::ranges::find(words, lower_case(first_cell)) == words.end()) return false;
  for (int64_t row = 0; row < last; ++row) {
    if (grid.cell(row, 0) == first_cell) return false;  // a category like any other
  }
  return true;
}

std::vector<int64_t> find_data_rows(const Grid& grid, const Heading& heading,
                                    const std::string& file, Warnings& warnings) {
  const std::vector<std::string_view> top = grid.cells(heading.top);
  const bool has_words = heading.is_header && !std::ranges::all_of(top, spells_number);
  std::vector<int64_t> rows;
  for (int64_t row = heading.top + (heading.is_header ? 1 : 0); row < grid.count(); ++row) {
    // Files that were joined end to end repeat their header.
    if (!has_words || grid.cell(row, 0) != top[0] || grid.cells(row) != top) rows.push_back(row);
  }
  if (rows.empty()) fail("{} has a header, but no rows below it", file);
  if (rows.size() > 2 && ends_with_totals(grid)) {
    warnings.push_back(
        fmt::format("{}, line {}: this row is left out as totals", file, grid.line(rows.back())));
    rows.pop_back();
  }
  return rows;
}

/// Rows may have empty cells beyond `width`.
void require_width(const Grid& grid, const std::vector<int64_t>& rows, int64_t width,
                   const std::string& file, const std::string& standard) {
  for (const int64_t row : rows) {
    int64_t length = grid.length(row);
    while (length > width && grid.cell(row, length - 1).empty()) --length;
    if (length == width) continue;
    const bool may_lack_quotes = length > width && grid.separator() == ',';
    fail("{}, line {}: the row has {} cell{}, but {} {}{}", file, grid.line(row), length,
         length == 1 ? "" : "s", standard, width,
         may_lack_quotes ? "; a cell that holds a comma needs quotes around it" : "");
  }
}

std::vector<std::string> distinct_names(const std::vector<std::string_view>& written) {
  std::vector<std::string> names;
  std::unordered_set<std::string> taken;
  for (std::string_view text : written) {
    if (names.empty() && text.starts_with("# ")) text.remove_prefix(2);  // as NumPy writes a header
    const std::string stem = text.empty() ? std::to_string(names.size() + 1) : composed(text);
    std::string name = stem;
    for (int copy = 2; !taken.insert(name).second; ++copy)
      name = fmt::format("{} ({})", stem, copy);
    names.push_back(std::move(name));
  }
  return names;
}

}  // namespace

TableLayout find_layout(const Grid& grid, const std::string& file, const TableHints& hints,
                        Warnings& warnings) {
  if (const std::optional<int64_t> line = grid.unclosed_quote()) {
    fail("{}, line {}: a quote opens a cell, and none closes it", file, *line);
  }
  if (grid.count() == 0) fail("{} is empty", file);
  const Heading heading = find_heading(grid, hints);
  report_heading(grid, heading, file, warnings);
  TableLayout layout{.has_header = heading.is_header,
                     .rows = find_data_rows(grid, heading, file, warnings)};

  const auto is_margin = [&](int64_t column) {
    const auto is_empty = [&](int64_t row) { return grid.cell(row, column).empty(); };
    return is_empty(heading.top) && std::ranges::all_of(layout.rows, is_empty);
  };
  // Without a header only its place identifies a column, so an empty one may matter.
  int64_t end = layout.has_header ? grid.length(heading.top) : grid.usual_length();
  const int64_t least = layout.has_header ? 1 : std::max<int64_t>(1, hints.width);
  while (end > least && is_margin(end - 1)) --end;
  if (!layout.has_header && end < grid.usual_length()) {
    warnings.push_back(
        fmt::format("{}: the rows end in empty cells, so column {} counts as the last", file, end));
  }
  while (layout.has_header && is_margin(layout.first_column)) ++layout.first_column;
  require_width(grid, layout.rows, end, file,
                layout.has_header ? fmt::format("the header on line {} has", grid.line(heading.top))
                                  : "the others have");

  std::vector<std::string_view> written;
  for (int64_t column = layout.first_column; column < end; ++column) {
    written.push_back(layout.has_header ? grid.cell(heading.top, column) : "");
  }
  layout.names = distinct_names(written);
  return layout;
}

}  // namespace convoy::detail
