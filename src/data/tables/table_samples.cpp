#include "data/tables/table_samples.hpp"

#include <algorithm>
#include <array>
#include <functional>

#include "data/tables/cell.hpp"
#include "data/tables/column_names.hpp"
#include "data/tables/column_survey.hpp"
#include "data/tables/picture_finder.hpp"
#include "data/tables/target_column.hpp"
#include "graph/errors.hpp"

namespace convoy::detail {
namespace {

using ChosenRoles = std::vector<std::optional<Column::Role>>;

/// Something that a row needs in one column. `fault` says why the row lacks it, if it does.
struct RowCheck {
  int64_t column;
  std::function<std::optional<std::string>(int64_t row)> fault;
};

/// The rows that pass every check. Any other is an error or, with `skip_bad`, joins `skipped`.
std::vector<int64_t> sound_rows(const Table& table, const std::vector<RowCheck>& checks,
                                bool skip_bad, std::vector<Skipped>& skipped) {
  std::vector<int64_t> rows;
  std::string first_fault;
  for (int64_t row = 0; row < table.count(); ++row) {
    const auto passes = [&](const RowCheck& check) {
      const std::optional<std::string> fault = check.fault(row);
      if (!fault) return true;
      if (first_fault.empty()) first_fault = table.place(row, check.column) + ": " + *fault;
      skipped.push_back({table.place(row), *fault});
      return false;
    };
    if (std::ranges::all_of(checks, passes)) rows.push_back(row);
  }
  if (rows.empty()) fail("{}; no row of the table is usable", first_fault);
  if (!first_fault.empty() && !skip_bad) {
    fail("{}; --skip-bad leaves out such rows, {} of {}", first_fault,
         table.count() - std::ssize(rows), table.count());
  }
  return rows;
}

/// The column that the user has named or else, if targets are wanted, the last that is free.
std::optional<int64_t> find_target(const Table& table, const ReadOptions& options,
                                   const ChosenRoles& roles) {
  if (options.columns.target) return find_column(table, *options.columns.target);
  if (options.targets == TargetKind::none) return std::nullopt;
  for (int64_t column = table.width() - 1; column >= 0; --column) {
    if (!roles[column] || roles[column] == Column::Role::category) return column;
  }
  return std::nullopt;
}

std::optional<int64_t> find_model_target(const Table& table, const ReadOptions& options) {
  const TableFormat& format = *options.format;
  if (options.columns.target) return find_column(table, *options.columns.target);
  const std::optional<int64_t> place = locate_column(format, table, Column::Role::target);
  if (place || options.targets == TargetKind::none) return place;
  const auto target = std::ranges::find(format.columns, Column::Role::target, &Column::role);
  if (target != format.columns.end()) {
    fail("{} has no column {}, which holds the targets", table.source(), excerpt(target->name));
  }
  if (table.width() > std::ssize(format.columns)) return table.width() - 1;
  return std::nullopt;
}

TargetKind kind_of_target(const Table& table, int64_t column, const ReadOptions& options) {
  const auto is_this = [&](const std::string& name) { return find_column(table, name) == column; };
  const bool is_categorical = options.targets == TargetKind::detect && options.format == nullptr &&
                              std::ranges::any_of(options.columns.categorical, is_this);
  return is_categorical ? TargetKind::labels : options.targets;
}

void read_inputs(const Table& table, std::optional<int64_t> target, const ReadOptions& options,
                 Samples& samples) {
  samples.table = table;
  if (target) samples.target_column = table.names()[*target];
  if (options.targets == TargetKind::none) return;
  if (!target || table.width() == 1) {
    fail("{} needs a column of targets beside its inputs, but has {} in all", table.source(),
         table.width() == 1 ? "one column" : fmt::format("{} columns", table.width()));
  }
  const TargetColumn targets(table, *target, kind_of_target(table, *target, options));
  const std::vector<int64_t> rows =
      sound_rows(table, {{*target, std::bind_front(&TargetColumn::fault, &targets)}},
                 options.skip_bad, samples.skipped);
  samples.table = table.select(rows);
  targets.read(rows, samples);
}

/// Reads a table whose rows name pictures.
class PictureList {
 public:
  PictureList(const Table& table, const Path& path) : table_(table), finder_(path) {}

  /// The first column that names pictures, of those that have no other role.
  [[nodiscard]] std::optional<int64_t> find_pictures(const ChosenRoles& roles,
                                                     Warnings& warnings) const {
    for (int64_t column = 0; column < table_.width(); ++column) {
      if (roles[column] || !has_picture_suffixes(column)) continue;
      if (table_.width() <= 2 || share_found(column) > 0) return column;
      // Measurements are often kept beside the names of the pictures that they came from.
      warnings.push_back(fmt::format(
          "{}, column {}: its pictures are not in {}, so the other columns are the inputs",
          table_.source(), excerpt(table_.names()[column]), finder_.folders()));
    }
    for (int64_t column = 0; column < table_.width(); ++column) {
      if (!roles[column] && may_hold_stems(column) && share_found(column) > 0.5) return column;
    }
    return std::nullopt;
  }

  void read(int64_t column, std::optional<int64_t> target, const ReadOptions& options,
            Samples& samples) const {
    std::vector<std::string> files(table_.count());
    std::vector<std::string> partners(table_.count());
    std::vector<RowCheck> checks = {file_check(column, files)};
    std::optional<TargetColumn> targets;
    const bool is_paired = target && has_picture_suffixes(*target);
    if (is_paired) {
      checks.push_back(file_check(*target, partners));
    } else if (target) {
      targets.emplace(table_, *target, kind_of_target(table_, *target, options));
      checks.push_back({*target, std::bind_front(&TargetColumn::fault, &*targets)});
    }
    const std::vector<int64_t> rows = sound_rows(table_, checks, options.skip_bad, samples.skipped);
    samples.pictures = PictureSet(std::move(files)).select(rows);
    if (targets) targets->read(rows, samples);
    if (is_paired) {
      samples.paired = PictureSet(std::move(partners)).select(rows);
      samples.are_masks = lowered(table_.names()[*target]).find("mask") != std::string::npos;
    }
  }

 private:
  /// The share of some rows, spread over the table, whose cell passes the test.
  [[nodiscard]] double share_of(int64_t column, const auto& test) const {
    const int64_t count = std::min<int64_t>(table_.count(), 32);
    double passed = 0;
    for (int64_t i = 0; i < count; ++i) {
      if (test(table_.text(i * table_.count() / count, column))) ++passed;
    }
    return passed / count;
  }
  [[nodiscard]] double share_found(int64_t column) const {
    return share_of(column, [&](const std::string& name) { return finder_.find(name); });
  }
  [[nodiscard]] bool has_picture_suffixes(int64_t column) const {
    return share_of(column, is_named_like_a_picture) >= 0.5;
  }
  /// Small numbers in any column would match pictures named 1.png and 2.png.
  [[nodiscard]] bool may_hold_stems(int64_t column) const {
    const std::string name = lowered(table_.names()[column]);
    const auto mentions = [&](const char* word) { return name.find(word) != std::string::npos; };
    return (column == 0 && (table_.width() <= 2 || !table_.number(0, 0))) ||
           is_named_like_an_identifier(table_, column) ||
           std::ranges::any_of(std::array{"file", "path", "image", "img", "picture", "photo"},
                               mentions);
  }

  /// Checks that a row's picture exists, and notes its path in `files`.
  RowCheck file_check(int64_t column, std::vector<std::string>& files) const {
    return {column, [this, column, &files](int64_t row) -> std::optional<std::string> {
              const std::string name = table_.text(row, column);
              if (name.empty()) return "no picture is named";
              const std::optional<Path> file = finder_.find(name);
              if (!file)
                return fmt::format("there is no picture '{}' in {}", name, finder_.folders());
              files[row] = file->string();
              return std::nullopt;
            }};
  }

  const Table& table_;
  PictureFinder finder_;
};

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
  const Path name = lowered(path.filename().string());
  const Path suffix = (name.extension() == ".gz" ? name.stem() : name).extension();
  return suffix == ".csv" || suffix == ".tsv" || suffix == ".tab";
}

Samples read_table_samples(const Path& path, const ReadOptions& options) {
  const Table table =
      read_table(path, options.format != nullptr ? options.format->hints() : TableHints{});
  Samples samples{.warnings = table.warnings()};
  if (options.format != nullptr) {
    read_inputs(table, find_model_target(table, options), options, samples);
    return samples;
  }
  ChosenRoles roles = chosen_roles(table, options.columns);
  const PictureList list(table, path);
  const std::optional<int64_t> pictures = list.find_pictures(roles, samples.warnings);
  if (!pictures) {
    read_inputs(table, find_target(table, options, roles), options, samples);
    return samples;
  }
  roles[*pictures] = Column::Role::id;
  const std::optional<int64_t> target =
      options.targets == TargetKind::none ? std::nullopt : find_target(table, options, roles);
  if (!target &&
      (options.targets == TargetKind::labels || options.targets == TargetKind::numbers)) {
    fail("{} lists pictures, but has no column of targets for them", table.source());
  }
  if (target) report_unused(table, roles, *target, samples.warnings);
  list.read(*pictures, target, options, samples);
  return samples;
}

}  // namespace convoy::detail
