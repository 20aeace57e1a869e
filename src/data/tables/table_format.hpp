// The way from a table to a network's input. A model keeps it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/scaling.hpp"
#include "data/tables/table.hpp"

namespace convoy::detail {

/// What the user has said of the columns: each by its name or, failing that, its number from 1.
struct ColumnChoices {
  std::vector<std::string> targets;
  /// Names the rows in predictions, and is no input.
  std::optional<std::string> id;
  std::vector<std::string> ignore;
  /// Columns of numbers that stand for categories.
  std::vector<std::string> categorical;
  /// Names the groups that stay in one part, and is no input. If no column is called so, it is a
  /// regular expression for the pictures' paths.
  std::optional<std::string> group;
};

/// One column of the training table.
struct Column {
  enum class Role : uint8_t { number, category, target, id, ignored };
  std::string name;
  Role role = Role::number;
  /// A number is scaled by these two. A constant column has a deviation of 0, and always gives 0.
  double mean = 0;
  double deviation = 1;
  /// A category has one input for each of these.
  std::vector<std::string> categories;
  /// If the training table showed it.
  std::optional<DecimalMark> decimal;

  [[nodiscard]] bool is_input() const { return role == Role::number || role == Role::category; }

  void attributes(auto& visit) {
    visit("name", name);
    visit("role", role);
    visit("mean", mean);
    visit("deviation", deviation);
    visit("categories", categories);
    visit("decimal", decimal);
  }
};
inline std::vector<std::string_view> names_of(Column::Role) {
  return {"number", "category", "target", "id", "ignored"};
}

struct CONVOY_EXPORT TableFormat {
  /// All of the training table's, in its order.
  std::vector<Column> columns;

  /// The roles alone. `choices.targets` names the targets, if the table holds them.
  static TableFormat with_roles(const Table& table, const ColumnChoices& choices,
                                Warnings& warnings);
  /// Adds the statistics and the categories, from the training rows of that table.
  void measure(const Table& table, Warnings& warnings);

  /// Throws unless the columns describe a usable input. They may come from a damaged file.
  void validate() const;
  /// How many inputs the network gets.
  [[nodiscard]] int64_t width() const;
  /// f32[N, input columns] on the CPU, with a category as its place or -1. Columns are found by
  /// name, and the target need not be among them.
  [[nodiscard]] Tensor encode(const Table& table, Warnings& warnings) const;
  /// From a batch of those rows to f32[N, width], in which each category has an input of its own.
  [[nodiscard]] TensorFunction expander(Device device) const;
  /// Each row's cell in the id column or, without one, "FILE:LINE".
  [[nodiscard]] std::vector<std::string> row_names(const Table& table) const;

  /// Whether the training table had one.
  [[nodiscard]] bool has_header() const;
  /// For `read_table`, when it reads another table for the same model.
  [[nodiscard]] TableHints hints() const;
};

}  // namespace convoy::detail
