// Applies a TableFormat to the rows of a table.
#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "convoy/ops.hpp"
#include "data/tables/cell.hpp"
#include "data/tables/column_names.hpp"
#include "data/targets/class_matching.hpp"
#include "graph/trace.hpp"
#include "ops/binary.hpp"
#include "ops/indexing.hpp"

namespace convoy::detail {
namespace {

/// The cells of one column that share a fault, which gets one warning.
class FaultyCells {
 public:
  void add(int64_t row) {
    if (count_++ == 0) first_ = row;
  }

  void report(const Table& table, int64_t column, std::string_view fault,
              Warnings& warnings) const {
    if (count_ == 0) return;
    const std::string text = table.text(first_, column);
    warnings.push_back(fmt::format(
        "{}: {} {}{}", table.place(first_, column), text.empty() ? "an empty cell" : excerpt(text),
        fault, count_ > 1 ? fmt::format(" ({} such cells in all)", count_) : ""));
  }

 private:
  int64_t count_ = 0;
  int64_t first_ = 0;
};

/// One column, within the matrix of all of them.
struct ColumnInputs {
  float* first;
  int64_t stride;

  [[nodiscard]] float* of_row(int64_t row) const { return first + row * stride; }
};

/// Far from the mean, a score grows only by its logarithm, and then not at all. So outliers keep
/// their order, yet a column that hardly varied in training cannot swamp the others.
double tempered(double score) {
  constexpr double linear_limit = 5;
  constexpr double limit = 15;
  const double excess = std::abs(score) - linear_limit;
  if (excess <= 0) return score;
  return std::copysign(std::min(linear_limit + std::log1p(excess), limit), score);
}

void encode_numbers(const Table& table, int64_t place, const Column& column, ColumnInputs inputs,
                    Warnings& warnings) {
  FaultyCells missing;
  for (int64_t row = 0; row < table.count(); ++row) {
    if (const std::optional<double> value = table.number(row, place)) {
      if (column.deviation > 0)
        *inputs.of_row(row) = tempered((*value - column.mean) / column.deviation);
    } else if (const std::string text = table.text(row, place); means_missing(text)) {
      missing.add(row);
    } else {
      fail("{}: {} is not a number", table.place(row, place), excerpt(text));
    }
  }
  missing.report(table, place, fmt::format("is filled with the training mean, {:.6g}", column.mean),
                 warnings);
}

void encode_categories(const Table& table, int64_t place, const Column& column, ColumnInputs inputs,
                       Warnings& warnings) {
  const NameIndex exactly(column.categories);
  std::vector<std::string> lowered = column.categories;
  for (std::string& category : lowered) category = lower_case(category);
  const NameIndex in_any_case(lowered);
  FaultyCells empty;
  FaultyCells unknown;
  for (int64_t row = 0; row < table.count(); ++row) {
    const std::string category = table.category(row, place);
    std::optional<int64_t> slot = exactly.find(category);
    if (!slot) slot = in_any_case.find(lower_case(category));
    *inputs.of_row(row) = static_cast<float>(slot.value_or(-1));
    if (!slot) unknown.add(row);
    if (slot && category.empty()) empty.add(row);
  }
  empty.report(table, place, "counts as a category of its own", warnings);
  unknown.report(table, place, "is not among the model's categories, and counts as none of them",
                 warnings);
}

}  // namespace

Tensor TableFormat::encode(const Table& table, Warnings& warnings) const {
  const std::vector<std::optional<int64_t>> places = locate_columns(*this, table);
  if (!table.is_array() && has_header() != table.has_header()) {
    warnings.push_back(fmt::format("{}: {} no header, so the columns are matched by their order",
                                   table.source(),
                                   has_header() ? "it has" : "the training table had"));
  }
  const int64_t stride = std::ranges::count_if(columns, &Column::is_input);
  if (table.empty()) return Tensor::full({0, stride}, 0);
  std::vector<float> values(table.count() * stride);
  ColumnInputs inputs{values.data(), stride};
  for (size_t i = 0; i < columns.size(); ++i) {
    if (!columns[i].is_input()) continue;
    const auto encode_column =
        columns[i].role == Column::Role::number ? encode_numbers : encode_categories;
    encode_column(table, *places[i], columns[i], inputs, warnings);
    ++inputs.first;
  }
  return Tensor::from_values({table.count(), stride}, values);
}

TensorFunction TableFormat::expander(Device device) const {
  if (std::ranges::count(columns, Column::Role::category, &Column::role) == 0)
    return std::identity{};
  // For each input: its column, 1 if it is that column's number, and the category that sets it.
  std::vector<int64_t> sources;
  std::vector<float> are_numbers;
  std::vector<float> codes;
  for (int64_t source = 0; const Column& column : columns) {
    if (!column.is_input()) continue;
    const bool is_number = column.role == Column::Role::number;
    for (size_t code = 0; code < (is_number ? 1 : column.categories.size()); ++code) {
      sources.push_back(source);
      are_numbers.push_back(is_number ? 1 : 0);
      codes.push_back(is_number ? NAN : static_cast<float>(code));
    }
    ++source;
  }
  const auto on_device = [&](const auto& values) {
    return Tensor::from_values({width()}, values, device);
  };
  return [sources = on_device(sources), are_numbers = on_device(are_numbers),
          codes = on_device(codes)](const Tensor& rows) {
    const Tensor spread = apply_op(Take{1}, rows, sources);
    return spread * are_numbers + apply_op(IsEqual{}, spread, codes);
  };
}

std::vector<std::string> TableFormat::row_names(const Table& table) const {
  const std::optional<int64_t> id = locate_column(*this, table, Column::Role::id);
  std::vector<std::string> names(table.count());
  for (int64_t row = 0; row < table.count(); ++row) {
    if (id) names[row] = table.text(row, *id);
    if (names[row].empty()) names[row] = table.place(row);
  }
  return names;
}

}  // namespace convoy::detail
