#include "data/tables/target_choice.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "data/tables/column_survey.hpp"
#include "data/tables/tag_columns.hpp"
#include "data/targets/class_matching.hpp"

namespace convoy::detail {
namespace {

std::vector<int64_t> named_targets(const Table& table, const ReadOptions& options) {
  std::vector<int64_t> columns;
  for (const std::string& name : options.columns.targets) {
    const int64_t column = find_column(table, name);
    if (std::ranges::count(columns, column) == 0) columns.push_back(column);
  }
  return columns;
}

std::vector<int64_t> model_target_columns(const Table& table, const ReadOptions& options) {
  if (!options.columns.targets.empty()) return named_targets(table, options);
  const TableFormat& format = *options.format;
  const std::vector<std::optional<int64_t>> places = locate_columns(format, table);
  const bool is_wanted = options.targets != TargetKind::none;
  std::vector<int64_t> columns;
  for (size_t i = 0; i < places.size(); ++i) {
    if (format.columns[i].role != Column::Role::target) continue;
    if (places[i]) columns.push_back(*places[i]);
    if (!places[i] && is_wanted) fail_for_lack_of(table, format.columns[i].name);
  }
  if (columns.empty() && is_wanted && table.width() > std::ssize(format.columns))
    return {table.width() - 1};
  return columns;
}

/// Nothing if the table has other names than the training table, and may have the targets under
/// one.
std::optional<std::vector<int64_t>> columns_as_in_training(const Table& table,
                                                           const ReadOptions& options,
                                                           const std::vector<int64_t>& free) {
  if (options.trained_targets.empty() || !table.has_header()) return std::nullopt;
  const auto was_among = [&](const std::vector<std::string>& names) {
    return [&](int64_t column) {
      return std::ranges::count(names, name_key(table.names()[column]), name_key) > 0;
    };
  };
  std::vector<int64_t> columns;
  std::ranges::copy_if(free, std::back_inserter(columns), was_among(options.trained_targets));
  if (columns.size() == options.trained_targets.size()) return columns;
  if (std::ranges::all_of(free, was_among(options.trained_others)))
    fail_for_lack_of(table, options.trained_targets[0]);
  return std::nullopt;
}

/// Without names, a list's labels may stand before numbers such as a box's.
std::optional<int64_t> column_of_known_classes(const Table& table, const ReadOptions& options,
                                               const std::vector<int64_t>& free) {
  if (table.has_header() || options.targets != TargetKind::labels ||
      are_all_places(options.classes))
    return std::nullopt;
  const NameIndex classes(options.classes);
  const auto found = std::ranges::find_if(
      free, [&](int64_t column) { return classes.find(table.category(0, column)).has_value(); });
  return found == free.end() ? std::nullopt : std::optional(*found);
}

/// In a table of inputs, such columns are most often an input's categories.
std::vector<int64_t> one_hot_targets(const Table& table, const std::vector<int64_t>& free,
                                     bool lists_pictures) {
  std::vector<int64_t> flags = last_flag_columns(table, free);
  if (!lists_pictures)
    std::erase_if(flags,
                  [&](int64_t column) { return !are_named_like_tags(table, column, free.back()); });
  const auto is_explained = [&](int64_t column) {
    return !lists_pictures || column >= flags.front() || is_named_like_an_identifier(table, column);
  };
  const bool are_labels = flags.size() > 1 && table.has_header() && are_one_hot(table, flags) &&
                          std::ranges::all_of(free, is_explained);
  return are_labels ? flags : std::vector<int64_t>();
}

}  // namespace

void fail_for_lack_of(const Table& table, const std::string& name) {
  fail<MissingTargets>("{} has no column {}, which holds the targets", table.source(),
                       excerpt(name));
}

TargetReader TargetPlaces::reader(const Table& table, const ReadOptions& options) const {
  if (hold_tags) return tag_reader(table, columns, options);
  if (columns.size() == 1) return column_reader(table, columns.front(), options);
  if (options.targets == TargetKind::numbers || last_flag_columns(table, columns) != columns)
    fail<UsageError>(
        "only the task tag learns from several columns of {}, or classify if they are one-hot",
        table.source());
  return one_hot_reader(table, columns);
}

TargetPlaces find_targets(const Table& table, const ReadOptions& options, const ChosenRoles& roles,
                          std::optional<int64_t> files, bool has_pictures) {
  const bool wants_tags = options.targets == TargetKind::tags;
  const bool may_be_tags = wants_tags || options.targets == TargetKind::any;
  std::vector<int64_t> free = named_targets(table, options);
  if (options.targets == TargetKind::none) return {has_pictures ? std::vector<int64_t>() : free};
  if (free.size() > 1) return {free, may_be_tags};
  const bool is_settled = !free.empty() || wants_tags;
  for (int64_t column = 0; column < table.width() && options.columns.targets.empty(); ++column) {
    if (!roles[column] || roles[column] == Column::Role::category) free.push_back(column);
  }
  if (free.empty()) return {};
  if (options.takes_last_column && files) return {{free.back()}};
  if (const auto known = columns_as_in_training(table, options, free)) return {*known, wants_tags};
  if (const auto known = column_of_known_classes(table, options, free)) return {{*known}};

  const auto last_of = [&](const std::vector<int64_t>& candidates) {
    TargetPlaces places{may_be_tags ? find_tag_columns(table, candidates, has_pictures, wants_tags)
                                    : std::vector<int64_t>()};
    places.hold_tags = !places.columns.empty();
    if (!places.hold_tags) places.columns = {candidates.back()};
    if (!is_settled)
      places.doubt =
          doubt_about_target(table, roles, places.columns.back(), files, places.hold_tags);
    return places;
  };
  TargetPlaces last = last_of(free);
  // Beside pixels, a column that is named like the target need not be the first or the last.
  const auto is_named = std::bind_front(is_named_for_targets, table);
  if (has_pictures && !files && !is_settled && std::ranges::count_if(free, is_named) == 1)
    return {{*std::ranges::find_if(free, is_named)}};
  if (!last.doubt) return last;
  if (const auto evident = evident_target(table, roles, last.columns.back(), files)) {
    TargetPlaces other = last_of({*evident});
    return other.doubt ? last : other;
  }
  std::vector<int64_t> flags = one_hot_targets(table, free, has_pictures);
  return flags.empty() || options.targets == TargetKind::numbers ? last : TargetPlaces{flags};
}

TargetPlaces find_model_targets(const Table& table, const ReadOptions& options) {
  return {model_target_columns(table, options), options.targets == TargetKind::tags};
}

}  // namespace convoy::detail
