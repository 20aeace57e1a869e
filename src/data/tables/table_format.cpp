// Settles each column's role and statistics from the training rows.
#include "data/tables/table_format.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/errors.hpp"
#include "data/tables/cell.hpp"
#include "data/tables/column_names.hpp"
#include "data/tables/column_survey.hpp"
#include "data/targets/targets.hpp"
#include "graph/attributes.hpp"

namespace convoy::detail {
namespace {

/// Bounds the network's input, of which each category takes one number in every row.
constexpr size_t most_categories = 256;

std::string about_column(const Table& table, int64_t column, std::string_view remark) {
  return fmt::format("{}, column {}: {}", table.source(), excerpt(table.names()[column]), remark);
}

/// By Welford's recurrence, which gives a constant column a deviation of exactly 0.
void measure_numbers(const Table& table, int64_t index, Column& column) {
  double count = 0;
  double squares = 0;
  for (int64_t row = 0; row < table.count(); ++row) {
    if (const std::optional<double> value = table.number(row, index)) {
      const double step = *value - column.mean;
      column.mean += step / ++count;
      squares += step * (*value - column.mean);
    } else if (const std::string text = table.text(row, index); !means_missing(text)) {
      fail("{}: {} is not a number; correct it, or give the column to --categorical or --ignore",
           table.place(row, index), excerpt(text));
    }
  }
  column.deviation = count > 0 ? std::sqrt(squares / count) : 0;
}

void measure_categories(const Table& table, int64_t index, Column& column, Warnings& warnings) {
  const CategoryCounts counts = count_categories(table, index);
  report_near_twins(table, index, counts, warnings);
  for (const auto& [category, count] : counts) column.categories.push_back(category);
  if (counts.size() > most_categories) {
    std::ranges::sort(column.categories, {}, [&](const std::string& category) {
      return std::pair(-counts.at(category), std::string_view(category));
    });
    column.categories.resize(most_categories);
    warnings.push_back(
        about_column(table, index,
                     fmt::format("only the {} commonest of its {} categories are used",
                                 most_categories, counts.size())));
  }
  std::ranges::sort(column.categories, precedes_naturally);
}

/// Infers the roles of the columns that the user has said nothing of.
class RoleFinder {
 public:
  RoleFinder(const Table& table, bool is_id_chosen, Warnings& warnings)
      : table_(table), warnings_(warnings), has_id_(is_id_chosen), keeps_numbers_(is_id_chosen) {}

  Column::Role role_of(int64_t column, bool is_only_input) {
    const ColumnKind kind = kind_of_column(table_, column);
    if (kind == ColumnKind::empty) {
      warn(column, "it is empty, and is left out");
      return Column::Role::ignored;
    }
    const bool is_numeric = kind == ColumnKind::numbers;
    if (is_numeric && (keeps_numbers_ || is_only_input)) return Column::Role::number;
    if (looks_like_an_identifier(table_, column, kind)) {
      warn(column,
           fmt::format("it looks like an identifier, and is left out; to keep it, {}",
                       is_numeric ? "name another column with --id" : "give it to --categorical"));
      return std::exchange(has_id_, true) ? Column::Role::ignored : Column::Role::id;
    }
    if (is_named_like_an_identifier(table_, column)) {
      warn(column,
           "it is named like an identifier, but is used as an input; --ignore leaves it out");
    }
    return is_numeric ? Column::Role::number : Column::Role::category;
  }

 private:
  void warn(int64_t column, std::string_view remark) {
    warnings_.push_back(about_column(table_, column, remark));
  }

  const Table& table_;
  Warnings& warnings_;
  bool has_id_;
  bool keeps_numbers_;
};

bool shows_its_mark(const Notation& notation) {
  return notation.basis >= Notation::Basis::file || notation.ambiguous_row;
}

void validate_column(const Column& column) {
  const auto refuse = [&](std::string_view fault) {
    fail("the table format's column {} {}", excerpt(column.name), fault);
  };
  if (!std::isfinite(column.mean) || !std::isfinite(column.deviation) || column.deviation < 0) {
    refuse("has an impossible mean or deviation");
  }
  if (column.role == Column::Role::category && column.categories.empty())
    refuse("has no categories");
  const std::set<std::string_view> distinct(column.categories.begin(), column.categories.end());
  if (distinct.size() != column.categories.size()) refuse("has a category twice");
}

}  // namespace

TableFormat TableFormat::with_roles(const Table& table, const ColumnChoices& choices,
                                    Warnings& warnings) {
  if (table.empty()) fail("{} has no rows to learn from", table.source());
  const ChosenRoles chosen = chosen_roles(table, choices);
  const bool has_one_input =
      std::ranges::count(chosen, std::optional<Column::Role>()) == 1 && choices.categorical.empty();
  RoleFinder finder(table, choices.id.has_value(), warnings);
  TableFormat format;
  for (int64_t i = 0; i < table.width(); ++i) {
    Column column{table.names()[i], chosen[i] ? *chosen[i] : finder.role_of(i, has_one_input)};
    if (!table.is_array() && shows_its_mark(table.notation(i)))
      column.decimal = table.notation(i).mark;
    format.columns.push_back(std::move(column));
  }
  if (std::ranges::none_of(format.columns, &Column::is_input)) {
    fail("{} has no column to learn from: each is the target, an identifier, empty or ignored",
         table.source());
  }
  return format;
}

void TableFormat::measure(const Table& table, Warnings& warnings) {
  for (int64_t i = 0; i < table.width(); ++i) {
    if (columns[i].role == Column::Role::number) measure_numbers(table, i, columns[i]);
    if (columns[i].role == Column::Role::category)
      measure_categories(table, i, columns[i], warnings);
  }
}

void TableFormat::validate() const {
  std::set<std::string_view> names;
  for (const Column& column : columns) {
    validate_column(column);
    if (!names.insert(column.name).second) {
      fail("the table format has column {} twice", excerpt(column.name));
    }
  }
  if (std::ranges::count(columns, Column::Role::id, &Column::role) > 1)
    fail("the table format has more than one id column");
  if (width() == 0) fail("the table format has no input column");
}

int64_t TableFormat::width() const {
  int64_t inputs = 0;
  for (const Column& column : columns) {
    if (column.role == Column::Role::number) inputs += 1;
    if (column.role == Column::Role::category) inputs += std::ssize(column.categories);
  }
  return inputs;
}

bool TableFormat::has_header() const {
  for (size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].name != std::to_string(i + 1)) return true;
  }
  return false;
}

TableHints TableFormat::hints() const {
  TableHints known{.width = std::ssize(columns)};
  const bool is_named = has_header();
  for (const Column& column : columns) {
    if (is_named) known.names.push_back(column.name);
    known.values.insert(column.categories.begin(), column.categories.end());
  }
  known.values.erase("");
  known.has_lone_decimal_comma =
      std::ranges::count_if(columns, &Column::is_input) == 1 &&
      std::ranges::find_if(columns, &Column::is_input)->decimal == DecimalMark::comma;
  return known;
}

}  // namespace convoy::detail
