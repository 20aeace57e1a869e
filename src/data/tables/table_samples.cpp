#include "data/tables/table_samples.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "data/tables/cell.hpp"
#include "data/tables/column_names.hpp"
#include "data/tables/decimal_marks.hpp"
#include "data/tables/picture_list.hpp"
#include "data/tables/tag_columns.hpp"
#include "data/tables/target_column.hpp"

namespace convoy::detail {
namespace {

/// The columns that a table's targets are read from.
struct TargetPlaces {
  std::vector<int64_t> columns;
  bool hold_tags = false;

  [[nodiscard]] TargetReader reader(const Table& table, const ReadOptions& options) const {
    if (hold_tags) return tag_reader(table, columns, options);
    if (columns.size() > 1)
      fail<UsageError>("only the task tag learns from several columns of {}", table.source());
    return column_reader(table, columns.front(), options);
  }

  [[nodiscard]] std::vector<std::string> names_in(const Table& table) const {
    std::vector<std::string> names;
    names.reserve(columns.size());
    for (const int64_t column : columns) names.push_back(table.names()[column]);
    return names;
  }
};

/// "a,b,c" names three columns, unless one has that very name.
ReadOptions with_targets_apart(ReadOptions options, const Table& table) {
  std::vector<std::string>& names = options.columns.targets;
  if (names.size() == 1 && names[0].find(',') != std::string::npos &&
      std::ranges::count(table.names(), name_key(names[0]), name_key) == 0)
    names = pieces_of(names[0], ",");
  return options;
}

std::vector<int64_t> named_targets(const Table& table, const ReadOptions& options) {
  std::vector<int64_t> columns;
  for (const std::string& name : options.columns.targets) {
    const int64_t column = find_column(table, name);
    if (std::ranges::count(columns, column) == 0) columns.push_back(column);
  }
  return columns;
}

/// The columns that the user has named or else, if targets are wanted, the last that are free.
TargetPlaces find_targets(const Table& table, const ReadOptions& options, const ChosenRoles& roles,
                          bool lists_pictures) {
  const bool wants_tags = options.targets == TargetKind::tags;
  const bool may_be_tags = wants_tags || options.targets == TargetKind::any;
  std::vector<int64_t> columns = named_targets(table, options);
  if (options.targets == TargetKind::none)
    return {lists_pictures ? std::vector<int64_t>() : columns};
  if (columns.size() > 1) return {columns, may_be_tags};
  for (int64_t column = 0; column < table.width() && options.columns.targets.empty(); ++column) {
    if (!roles[column] || roles[column] == Column::Role::category) columns.push_back(column);
  }
  if (columns.empty()) return {};
  if (may_be_tags) {
    const std::vector<int64_t> tags = find_tag_columns(table, columns, lists_pictures, wants_tags);
    if (!tags.empty()) return {tags, true};
  }
  return {{columns.back()}};
}

std::vector<int64_t> find_model_targets(const Table& table, const ReadOptions& options) {
  if (!options.columns.targets.empty()) return named_targets(table, options);
  const TableFormat& format = *options.format;
  const std::vector<std::optional<int64_t>> places = locate_columns(format, table);
  const bool is_wanted = options.targets != TargetKind::none;
  std::vector<int64_t> columns;
  for (size_t i = 0; i < places.size(); ++i) {
    if (format.columns[i].role != Column::Role::target) continue;
    if (places[i]) columns.push_back(*places[i]);
    if (!places[i] && is_wanted) {
      fail<MissingTargets>("{} has no column {}, which holds the targets", table.source(),
                           excerpt(format.columns[i].name));
    }
  }
  if (columns.empty() && is_wanted && table.width() > std::ssize(format.columns))
    return {table.width() - 1};
  return columns;
}

void read_inputs(const Table& table, const TargetPlaces& places, const ReadOptions& options,
                 Samples& samples) {
  samples.table = table;
  samples.target_columns = places.names_in(table);
  if (options.targets == TargetKind::none) return;
  if (places.columns.empty() || table.width() == 1) {
    fail<MissingTargets>(
        "{} needs a column of targets beside its inputs, but has {} in all", table.source(),
        table.width() == 1 ? "one column" : fmt::format("{} columns", table.width()));
  }
  const TargetReader targets = places.reader(table, options);
  const std::vector<int64_t> rows =
      sound_rows(table, targets.checks, options.skip_bad, samples.skipped);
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
  read_inputs(table, {find_model_targets(table, options), options.targets == TargetKind::tags},
              options, samples);
  return samples;
}

void read_listed(const Table& table, int64_t pictures, const ChosenRoles& roles,
                 const TargetPlaces& places, const ReadOptions& options, Samples& samples) {
  if (places.columns.empty()) {
    if (options.targets != TargetKind::any && options.targets != TargetKind::none) {
      fail<MissingTargets>("{} lists pictures, but has no column of targets for them",
                           table.source());
    }
    return read_picture_list(table, pictures, {}, {}, options, samples);
  }
  samples.target_columns = places.names_in(table);
  std::vector<std::string> unused;
  for (int64_t column = 0; column < table.width(); ++column) {
    if (!roles[column]) unused.push_back(excerpt(table.names()[column]));
  }
  if (!unused.empty()) {
    samples.warnings.push_back(fmt::format(
        "{} lists pictures, with {} as their target; it leaves {} unused", table.source(),
        excerpt(list_some(samples.target_columns)), fmt::join(unused, ", ")));
  }
  const int64_t first = places.columns.front();
  if (has_picture_suffixes(table, first))
    return read_picture_list(table, pictures, first, {}, options, samples);
  read_picture_list(table, pictures, {}, places.reader(table, options), options, samples);
}

}  // namespace

bool is_named_like_a_table(const Path& path) {
  const Path name = lower_case(path.filename().string());
  const Path suffix = (name.extension() == ".gz" ? name.stem() : name).extension();
  return suffix == ".csv" || suffix == ".tsv" || suffix == ".tab";
}

Samples read_table_samples(const Path& path, const ReadOptions& given) {
  const TableHints hints = given.format != nullptr ? given.format->hints() : TableHints{};
  const Table table = with_known_marks(read_table(path, hints, given.text.encoding), given);
  const ReadOptions options = with_targets_apart(given, table);
  if (options.format != nullptr) return read_for_model(table, options);

  Samples samples{.warnings = table.warnings()};
  ChosenRoles roles = chosen_roles(table, options.columns);
  const std::optional<int64_t> pictures =
      find_picture_column(table, roles, options, samples.warnings);
  if (pictures) roles[*pictures] = Column::Role::id;
  const TargetPlaces targets = find_targets(table, options, roles, pictures.has_value());
  const bool is_settled = !options.columns.targets.empty() || options.targets == TargetKind::tags;
  if (!targets.columns.empty() && !is_settled)
    samples.doubt =
        doubt_about_target(table, roles, targets.columns.back(), pictures, targets.hold_tags);
  for (const int64_t column : targets.columns) roles[column] = Column::Role::target;

  std::vector<std::optional<int64_t>> used;
  if (options.targets != TargetKind::labels && !targets.hold_tags)
    used.assign(targets.columns.begin(), targets.columns.end());
  for (int64_t column = 0; column < table.width() && !pictures; ++column) {
    if (!roles[column]) used.emplace_back(column);
  }
  if (options.targets != TargetKind::none) check_marks(table, used, samples.warnings);
  if (!pictures && !samples.doubt && options.targets != TargetKind::none)
    samples.doubt = doubt_about_names(table, roles);
  const std::optional<std::string> doubt = samples.doubt;
  try {
    if (pictures) {
      read_listed(table, *pictures, roles, targets, options, samples);
    } else {
      read_inputs(table, targets, options, samples);
    }
  } catch (const MissingTargets&) {
    throw;
  } catch (const Error& error) {
    if (!doubt) throw;
    // The cell is most likely bad because its column is read as the wrong kind.
    fail<UsageError>("{}; or else {}", error.what(), *doubt);
  }
  return samples;
}

}  // namespace convoy::detail
