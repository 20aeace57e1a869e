#include "data/tables/table_samples.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "data/tables/cell.hpp"
#include "data/tables/column_names.hpp"
#include "data/tables/decimal_marks.hpp"
#include "data/tables/picture_list.hpp"
#include "data/tables/target_column.hpp"

namespace convoy::detail {
namespace {

/// The column that the user has named or else, if targets are wanted, the last that is free.
std::optional<int64_t> find_target(const Table& table, const ReadOptions& options,
                                   const ChosenRoles& roles) {
  if (!options.columns.targets.empty()) return find_column(table, options.columns.targets.front());
  if (options.targets == TargetKind::none) return std::nullopt;
  for (int64_t column = table.width() - 1; column >= 0; --column) {
    if (!roles[column] || roles[column] == Column::Role::category) return column;
  }
  return std::nullopt;
}

std::optional<int64_t> find_model_target(const Table& table, const ReadOptions& options) {
  const TableFormat& format = *options.format;
  if (!options.columns.targets.empty()) return find_column(table, options.columns.targets.front());
  const std::optional<int64_t> place = locate_column(format, table, Column::Role::target);
  if (place || options.targets == TargetKind::none) return place;
  const auto target = std::ranges::find(format.columns, Column::Role::target, &Column::role);
  if (target != format.columns.end()) {
    fail<MissingTargets>("{} has no column {}, which holds the targets", table.source(),
                         excerpt(target->name));
  }
  if (table.width() > std::ssize(format.columns)) return table.width() - 1;
  return std::nullopt;
}

void read_inputs(const Table& table, std::optional<int64_t> target, const ReadOptions& options,
                 Samples& samples) {
  samples.table = table;
  if (target) samples.target_columns = {table.names()[*target]};
  if (options.targets == TargetKind::none) return;
  if (!target || table.width() == 1) {
    fail<MissingTargets>(
        "{} needs a column of targets beside its inputs, but has {} in all", table.source(),
        table.width() == 1 ? "one column" : fmt::format("{} columns", table.width()));
  }
  const TargetColumn targets(table, *target, options);
  const std::vector<int64_t> rows =
      sound_rows(table, {targets.check()}, options.skip_bad, samples.skipped);
  samples.table = table.select(rows);
  targets.read(rows, samples);
}

void check_marks(const Table& table, const std::vector<std::optional<int64_t>>& columns,
                 Warnings& warnings) {
  for (const std::optional<int64_t> column : columns) {
    if (column && !table.notation(*column).has_words) check_decimal_mark(table, *column, warnings);
  }
}

Samples read_for_model(const Table& table, const ReadOptions& options) {
  Samples samples{.warnings = table.warnings()};
  std::vector<std::optional<int64_t>> used = locate_columns(*options.format, table);
  for (size_t i = 0; i < used.size(); ++i) {
    const Column::Role role = options.format->columns[i].role;
    const bool is_wanted = role == Column::Role::target && options.targets == TargetKind::numbers;
    if (role != Column::Role::number && !is_wanted) used[i].reset();
  }
  check_marks(table, used, samples.warnings);
  read_inputs(table, find_model_target(table, options), options, samples);
  return samples;
}

void report_unused(const Table& table, const ChosenRoles& roles, int64_t target,
                   Warnings& warnings) {
  std::vector<std::string> unused;
  for (int64_t column = 0; column < table.width(); ++column) {
    if (!roles[column] && column != target) unused.push_back(excerpt(table.names()[column]));
  }
  if (unused.empty()) return;
  warnings.push_back(fmt::format("{} lists pictures, with {} as their target; it leaves {} unused",
                                 table.source(), excerpt(table.names()[target]),
                                 fmt::join(unused, ", ")));
}

}  // namespace

bool is_named_like_a_table(const Path& path) {
  const Path name = lower_case(path.filename().string());
  const Path suffix = (name.extension() == ".gz" ? name.stem() : name).extension();
  return suffix == ".csv" || suffix == ".tsv" || suffix == ".tab";
}

Samples read_table_samples(const Path& path, const ReadOptions& options) {
  const TableHints hints = options.format != nullptr ? options.format->hints() : TableHints{};
  const Table table = with_known_marks(read_table(path, hints, options.text.encoding), options);
  if (options.format != nullptr) return read_for_model(table, options);

  Samples samples{.warnings = table.warnings()};
  ChosenRoles roles = chosen_roles(table, options.columns);
  const std::optional<int64_t> pictures = find_picture_column(table, roles, samples.warnings);
  if (pictures) roles[*pictures] = Column::Role::id;
  const std::optional<int64_t> target = pictures && options.targets == TargetKind::none
                                            ? std::nullopt
                                            : find_target(table, options, roles);
  if (target && options.columns.targets.empty())
    samples.doubt = doubt_about_target(table, roles, *target, pictures);

  std::vector<std::optional<int64_t>> used;
  if (options.targets != TargetKind::labels) used.push_back(target);
  for (int64_t column = 0; column < table.width() && !pictures; ++column) {
    if (!roles[column] && column != target) used.emplace_back(column);
  }
  if (options.targets != TargetKind::none) check_marks(table, used, samples.warnings);
  if (!pictures) {
    if (!samples.doubt && options.targets != TargetKind::none)
      samples.doubt = doubt_about_names(table, roles);
    read_inputs(table, target, options, samples);
    return samples;
  }
  if (!target &&
      (options.targets == TargetKind::labels || options.targets == TargetKind::numbers)) {
    fail<MissingTargets>("{} lists pictures, but has no column of targets for them",
                         table.source());
  }
  if (target) {
    samples.target_columns = {table.names()[*target]};
    report_unused(table, roles, *target, samples.warnings);
  }
  read_picture_list(table, *pictures, target, options, samples);
  return samples;
}

}  // namespace convoy::detail
