#include "data/tables/table_samples.hpp"

#include <algorithm>

#include "base/checksum.hpp"
#include "base/errors.hpp"
#include "base/text.hpp"
#include "data/tables/cell.hpp"
#include "data/tables/column_names.hpp"
#include "data/tables/decimal_marks.hpp"
#include "data/tables/part_column.hpp"
#include "data/tables/picture_list.hpp"
#include "data/tables/pixel_columns.hpp"
#include "data/tables/tag_cells.hpp"
#include "data/tables/target_choice.hpp"

namespace convoy::detail {
namespace {

/// "a,b,c" names three columns, unless one has that very name.
ReadOptions with_targets_apart(ReadOptions options, const Table& table) {
  std::vector<std::string>& names = options.columns.targets;
  if (names.size() == 1 && names[0].find(',') != std::string::npos &&
      std::ranges::count(table.names(), name_key(names[0]), name_key) == 0)
    names = pieces_of(names[0], ",");
  return options;
}

Table rows_of_part(const Table& table, std::optional<Part> part) {
  const std::optional<PartColumn> found = part ? find_part_column(table) : std::nullopt;
  if (!found) return table;
  std::vector<int64_t> rows;
  for (int64_t row = 0; row < table.count(); ++row) {
    if (found->parts[row] == part) rows.push_back(row);
  }
  return table.select_by(found->column, rows);
}

void note_columns(const Table& table, const TargetPlaces& places, Samples& samples) {
  for (const int64_t column : places.columns)
    samples.target_columns.push_back(table.names()[column]);
  for (int64_t column = 0; column < table.width(); ++column) {
    if (std::ranges::count(places.columns, column) == 0)
      samples.other_columns.push_back(table.names()[column]);
  }
}

/// A test part often has the targets' columns, with nothing in them.
void require_some_target(const Table& table, const TargetPlaces& places) {
  for (const int64_t column : places.columns) {
    for (int64_t row = 0; row < table.count(); ++row) {
      if (!means_missing(table.text(row, column))) return;
    }
  }
  if (!places.columns.empty())
    fail<MissingTargets>("{}, column {}: the target is missing in every row", table.source(),
                         excerpt(table.names()[places.columns[0]]));
}

/// Has the reader also set the samples' groups, if a column names them.
TargetReader with_groups(TargetReader reader, const Table& table, const ReadOptions& options) {
  const std::optional<std::string>& name = options.columns.group;
  const std::optional<int64_t> column = name ? column_called(table, *name) : std::nullopt;
  reader.read = [table, column, read = reader.read](const std::vector<int64_t>& rows,
                                                    Samples& samples) {
    if (read) read(rows, samples);
    for (size_t i = 0; i < rows.size() && column; ++i) {
      const std::string group = table.category(rows[i], *column);
      samples.groups.push_back(means_missing(group) ? no_group : digest_of(group));
    }
  };
  return reader;
}

void read_inputs(const Table& table, const TargetPlaces& places, const ReadOptions& options,
                 Samples& samples) {
  samples.table = table;
  if (options.targets == TargetKind::none) return;
  if (places.columns.empty() || table.width() == 1) {
    fail<MissingTargets>(
        "{} needs a column of targets beside its inputs, but has {} in all", table.source(),
        table.width() == 1 ? "one column" : fmt::format("{} columns", table.width()));
  }
  require_some_target(table, places);
  const TargetReader targets = with_groups(places.reader(table, options), table, options);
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

/// Those that may be read as numbers: the targets and, in a table of inputs, the columns without a
/// role.
std::vector<std::optional<int64_t>> columns_of_numbers(const ChosenRoles& roles,
                                                       const TargetPlaces& targets,
                                                       const ReadOptions& options,
                                                       bool has_inputs) {
  std::vector<std::optional<int64_t>> columns;
  if (options.targets != TargetKind::labels && !targets.hold_tags)
    columns.assign(targets.columns.begin(), targets.columns.end());
  for (int64_t column = 0; column < std::ssize(roles) && has_inputs; ++column) {
    if (!roles[column]) columns.emplace_back(column);
  }
  return columns;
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
  const TargetPlaces targets = find_model_targets(table, options);
  note_columns(table, targets, samples);
  read_inputs(table, targets, options, samples);
  return samples;
}

/// Throws if targets are wanted and missing, and warns of columns that are neither those nor
/// pictures.
void check_picture_columns(const Table& table, const ChosenRoles& roles, const TargetPlaces& places,
                           const ReadOptions& options, Samples& samples) {
  if (places.columns.empty()) {
    if (options.targets == TargetKind::any || options.targets == TargetKind::none) return;
    fail<MissingTargets>("{} lists pictures, but has no column of targets for them",
                         table.source());
  }
  require_some_target(table, places);
  std::vector<std::string> unused;
  for (int64_t column = 0; column < table.width(); ++column) {
    if (!roles[column]) unused.push_back(excerpt(table.names()[column]));
  }
  if (!unused.empty()) {
    samples.warnings.push_back(fmt::format(
        "{} lists pictures, with {} as their target; it leaves {} unused", table.source(),
        excerpt(list_some(samples.target_columns)), fmt::join(unused, ", ")));
  }
}

void read_listed(const Table& table, int64_t pictures, const TargetPlaces& places,
                 const ReadOptions& options, Samples& samples) {
  const bool has_partners =
      !places.columns.empty() && has_picture_suffixes(table, places.columns.front());
  const TargetReader targets =
      places.columns.empty() || has_partners ? TargetReader() : places.reader(table, options);
  read_picture_list(table, pictures,
                    has_partners ? std::optional(places.columns.front()) : std::nullopt,
                    with_groups(targets, table, options), options, samples);
}

void read_pixels(const Table& table, const PixelColumns& pixels, const TargetPlaces& places,
                 const ReadOptions& options, Samples& samples) {
  TargetReader targets = with_groups(
      places.columns.empty() ? TargetReader() : places.reader(table, options), table, options);
  targets.checks.push_back(pixels.check(table));
  const std::vector<int64_t> rows =
      sound_rows(table, targets.checks, options.skip_bad, samples.skipped);
  samples.pictures = pixels.read(table, rows, options.input_levels);
  targets.read(rows, samples);
}

}  // namespace

bool is_named_like_a_table(const Path& path) {
  const Path name = lower_case(path.filename().string());
  const Path suffix = (name.extension() == ".gz" ? name.stem() : name).extension();
  return suffix == ".csv" || suffix == ".tsv" || suffix == ".tab";
}

Samples read_table_samples(const Path& path, const ReadOptions& options) {
  const TableHints hints = options.format != nullptr ? options.format->hints() : TableHints{};
  return read_samples_of(read_table(path, hints, options.text.encoding), options);
}

Samples read_samples_of(const Table& whole, const ReadOptions& given) {
  const Table table = rows_of_part(with_known_marks(whole, given), given.rows_of);
  const ReadOptions options = with_targets_apart(given, table);
  for (const std::string& name : options.columns.targets) {
    if (!options.trained_targets.empty() && !column_called(table, name))
      fail_for_lack_of(table, name);
  }
  if (options.format != nullptr) return read_for_model(table, options);

  Samples samples{.warnings = table.warnings()};
  ChosenRoles roles = chosen_roles(table, options.columns);
  const std::optional<PixelColumns> pixels =
      options.is_beside_folders ? std::nullopt : find_pixel_columns(table, roles);
  const std::optional<int64_t> pictures =
      pixels ? pixels->places[0] : find_picture_column(table, roles, options, samples.warnings);
  if (pictures) {
    for (const int64_t column : pixels ? pixels->places : std::vector{*pictures})
      roles[column] = Column::Role::id;
  }
  const TargetPlaces targets =
      find_targets(table, options, roles, pixels ? std::nullopt : pictures, pictures.has_value());
  samples.doubt = targets.doubt;
  note_columns(table, targets, samples);
  for (const int64_t column : targets.columns) roles[column] = Column::Role::target;

  if (options.targets != TargetKind::none)
    check_marks(table, columns_of_numbers(roles, targets, options, !pictures), samples.warnings);
  if (!pictures && !samples.doubt && options.targets != TargetKind::none)
    samples.doubt = doubt_about_names(table, roles);
  const std::optional<std::string> doubt = samples.doubt;
  try {
    if (pictures) check_picture_columns(table, roles, targets, options, samples);
    if (pixels) {
      read_pixels(table, *pixels, targets, options, samples);
    } else if (pictures) {
      read_listed(table, *pictures, targets, options, samples);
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
