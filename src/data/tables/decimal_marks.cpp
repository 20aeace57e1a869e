#include "data/tables/decimal_marks.hpp"

#include <cmath>

#include "base/errors.hpp"
#include "data/tables/column_names.hpp"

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

  bool has_words = false;
  /// Whether a number such as 980 stands there, beside which 1,020 may well be a thousand.
  bool has_hundreds = false;

  void add(std::string_view cell, int64_t row) {
    const bool has_point = cell.find('.') != std::string_view::npos;
    const bool has_comma = cell.find(',') != std::string_view::npos;
    if (!has_point && !has_comma) {
      has_words = has_words || !(means_missing(cell) || spells_number(cell));
      has_hundreds = has_hundreds || (cell.size() == 3 && spells_number(cell));
      return;
    }
    const bool fits_point = parse_number(cell, DecimalMark::point).has_value();
    const bool fits_comma = parse_number(cell, DecimalMark::comma).has_value();
    if (fits_point && fits_comma) {
      std::optional<int64_t>& first = has_point ? ambiguous_point : ambiguous_comma;
      if (!first) first = row;
    } else if (fits_point || fits_comma) {
      ++(fits_point ? points : commas);
      shows_grouping = shows_grouping || (fits_point ? has_comma : has_point);
    } else {
      has_words = has_words || !means_missing(cell);
    }
  }

  [[nodiscard]] std::optional<DecimalMark> verdict() const {
    if (points == commas) return std::nullopt;
    return points > commas ? DecimalMark::point : DecimalMark::comma;
  }
};

Notation notation_of(const MarkEvidence& column, const MarkEvidence& whole, char separator) {
  using enum Notation::Basis;
  Notation notation{
      .ambiguous_row = column.ambiguous_comma ? column.ambiguous_comma : column.ambiguous_point,
      .has_words = column.has_words};
  const auto choose = [&](DecimalMark mark, Notation::Basis basis) {
    notation.mark = mark;
    notation.basis = basis;
  };
  if (const auto own = column.verdict()) {
    choose(*own, settled);
  } else if (separator == ',') {
    choose(DecimalMark::point, custom);
  } else if (const auto of_others = whole.verdict()) {
    choose(*of_others, file);
  } else if (separator == ';' ? !column.has_hundreds : !column.ambiguous_comma) {
    choose(column.ambiguous_comma ? DecimalMark::comma : DecimalMark::point, custom);
  }
  const bool is_point = notation.mark == DecimalMark::point;
  if (!column.shows_grouping)
    notation.doubtful_row = is_point ? column.ambiguous_comma : column.ambiguous_point;
  if (separator == ';' && notation.basis == custom && is_point)
    notation.doubtful_row = column.ambiguous_point;
  return notation;
}

/// The column's mark in training, unless only the other gives a value like those of training: the
/// new file may come from another country.
DecimalMark mark_for(std::string_view ambiguous, const Column& trained) {
  constexpr double far = 100;
  constexpr double near = 5;
  const DecimalMark own = *trained.decimal;
  const DecimalMark other = own == DecimalMark::point ? DecimalMark::comma : DecimalMark::point;
  const auto distance = [&](DecimalMark mark) {
    return std::abs(*parse_number(ambiguous, mark) - trained.mean) / trained.deviation;
  };
  const bool has_changed =
      trained.role == Column::Role::number && distance(own) > far && distance(other) < near;
  return has_changed ? other : own;
}

}  // namespace

std::vector<Notation> find_notations(const Grid& grid, const TableLayout& layout) {
  std::vector<MarkEvidence> columns(layout.names.size());
  for (int64_t origin = 0; origin < std::ssize(layout.rows); ++origin) {
    for (size_t i = 0; i < columns.size(); ++i)
      columns[i].add(grid.cell(layout.rows[origin], layout.first_column + i), origin);
  }
  MarkEvidence whole;
  for (const MarkEvidence& column : columns) {
    whole.points += column.points;
    whole.commas += column.commas;
  }
  std::vector<Notation> notations;
  notations.reserve(columns.size());
  for (const MarkEvidence& column : columns)
    notations.push_back(notation_of(column, whole, grid.separator()));
  return notations;
}

Table with_known_marks(const Table& table, const ReadOptions& options) {
  std::vector<Notation> notations;
  notations.reserve(table.width());
  for (int64_t column = 0; column < table.width(); ++column)
    notations.push_back(table.notation(column));
  const auto settle = [](Notation& notation, DecimalMark mark) {
    notation = {.mark = mark, .basis = Notation::Basis::settled, .has_words = notation.has_words};
  };
  if (const std::optional<DecimalMark> mark = options.text.decimal) {
    for (Notation& notation : notations) settle(notation, *mark);
  } else if (options.format != nullptr) {
    const std::vector<std::optional<int64_t>> places = locate_columns(*options.format, table);
    for (size_t i = 0; i < places.size(); ++i) {
      const Column& trained = options.format->columns[i];
      if (!places[i] || !trained.decimal) continue;
      Notation& notation = notations[*places[i]];
      if (notation.basis == Notation::Basis::settled || !notation.ambiguous_row) continue;
      settle(notation, mark_for(table.text(*notation.ambiguous_row, *places[i]), trained));
    }
  }
  return table.with_notations(std::move(notations));
}

void check_decimal_mark(const Table& whole, int64_t column, Warnings& warnings) {
  const Notation& notation = whole.notation(column);
  if (const std::optional<int64_t> row = notation.ambiguous_row;
      row && notation.basis == Notation::Basis::none) {
    const std::string cell = whole.text(*row, column);
    fail(
        "{}: {} may be {} or {}, and nothing in the file says which; give --decimal point or "
        "--decimal comma",
        whole.place(*row, column), excerpt(cell), *parse_number(cell, DecimalMark::point),
        *parse_number(cell, DecimalMark::comma));
  }
  if (const std::optional<int64_t> row = notation.doubtful_row) {
    warnings.push_back(fmt::format("{}: {} is read as {}; --decimal names another decimal mark",
                                   whole.place(*row, column), excerpt(whole.text(*row, column)),
                                   *whole.number(*row, column)));
  }
}

}  // namespace convoy::detail
