#include "data/tables/decimal_marks.hpp"

#include "graph/errors.hpp"

namespace convoy::detail {
namespace {

/// What some cells say of their decimal mark.
struct MarkEvidence {
  /// How many are numbers with that mark only.
  int64_t points = 0;
  int64_t commas = 0;
  /// Whether one of those groups its thousands with the other mark.
  bool shows_grouping = false;
  /// The first rows whose "1.234" and "1,234" are numbers with either mark.
  std::optional<int64_t> ambiguous_point;
  std::optional<int64_t> ambiguous_comma;

  void add(std::string_view cell, int64_t row) {
    const bool has_point = cell.find('.') != std::string_view::npos;
    const bool has_comma = cell.find(',') != std::string_view::npos;
    if (!has_point && !has_comma) return;
    const bool fits_point = parse_number(cell, DecimalMark::point).has_value();
    const bool fits_comma = parse_number(cell, DecimalMark::comma).has_value();
    if (fits_point && fits_comma) {
      std::optional<int64_t>& first = has_point ? ambiguous_point : ambiguous_comma;
      if (!first) first = row;
    } else if (fits_point || fits_comma) {
      ++(fits_point ? points : commas);
      shows_grouping = shows_grouping || (fits_point ? has_comma : has_point);
    }
  }

  [[nodiscard]] std::optional<DecimalMark> verdict() const {
    if (points == commas) return std::nullopt;
    return points > commas ? DecimalMark::point : DecimalMark::comma;
  }
};

/// The mark of a column whose own numbers leave it open.
DecimalMark likely_mark(const MarkEvidence& column, const MarkEvidence& file, char separator) {
  if (separator == ',') return DecimalMark::point;
  const bool is_continental = separator == ';' && column.ambiguous_comma;
  return file.verdict().value_or(is_continental ? DecimalMark::comma : DecimalMark::point);
}

/// A row whose number `mark` may misread.
std::optional<int64_t> doubtful_row(const MarkEvidence& column, const MarkEvidence& file,
                                    DecimalMark mark, char separator) {
  const bool is_point = mark == DecimalMark::point;
  const std::optional<int64_t> as_thousands =
      is_point ? column.ambiguous_comma : column.ambiguous_point;
  if (as_thousands && !column.shows_grouping) return as_thousands;
  const bool is_settled =
      column.verdict() || file.verdict() == mark || (is_point && separator != ';');
  if (is_settled) return std::nullopt;
  return is_point ? column.ambiguous_point : column.ambiguous_comma;
}

}  // namespace

std::vector<DecimalMark> find_decimal_marks(const Grid& grid, const TableLayout& layout,
                                            const std::string& file, Warnings& warnings) {
  std::vector<MarkEvidence> columns(layout.names.size());
  for (const int64_t row : layout.rows) {
    for (size_t i = 0; i < columns.size(); ++i) {
      columns[i].add(grid.cell(row, layout.first_column + i), row);
    }
  }
  MarkEvidence whole;
  for (const MarkEvidence& column : columns) {
    whole.points += column.points;
    whole.commas += column.commas;
  }

  std::vector<DecimalMark> marks;
  for (size_t i = 0; i < columns.size(); ++i) {
    const DecimalMark mark =
        columns[i].verdict().value_or(likely_mark(columns[i], whole, grid.separator()));
    marks.push_back(mark);
    if (const std::optional<int64_t> row =
            doubtful_row(columns[i], whole, mark, grid.separator())) {
      const std::string_view cell = grid.cell(*row, layout.first_column + i);
      warnings.push_back(fmt::format(
          "{}, line {}, column {}: {} is ambiguous, and is read as {}; if that is wrong, write the "
          "column with decimal points and nothing between thousands",
          file, grid.line(*row), excerpt(layout.names[i]), excerpt(cell),
          *parse_number(cell, mark)));
    }
  }
  return marks;
}

}  // namespace convoy::detail
