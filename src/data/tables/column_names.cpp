#include "data/tables/column_names.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "data/tables/cell.hpp"

namespace convoy::detail {
namespace {

using Places = std::vector<std::optional<int64_t>>;

/// For each of `wanted`, its place in the table. Exact names come first, and no column serves
/// twice.
Places match_names(const Table& table, const std::vector<std::string_view>& wanted) {
  std::unordered_map<std::string_view, int64_t> free;
  for (int64_t i = 0; i < table.width(); ++i) free.emplace(table.names()[i], i);
  Places places(wanted.size());
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (const auto found = free.extract(wanted[i])) places[i] = found.mapped();
  }
  std::unordered_multimap<std::string, int64_t> by_key;
  for (const auto& [name, place] : free) by_key.emplace(name_key(name), place);
  for (size_t i = 0; i < wanted.size(); ++i) {
    const std::string key = name_key(wanted[i]);
    if (!places[i] && by_key.count(key) == 1) places[i] = by_key.extract(key).mapped();
  }
  return places;
}

Places locate_by_name(const TableFormat& format, const Table& table) {
  std::vector<std::string_view> wanted;
  wanted.reserve(format.columns.size());
  for (const Column& column : format.columns) wanted.push_back(column.name);
  Places places = match_names(table, wanted);
  for (size_t i = 0; i < places.size(); ++i) {
    if (places[i] || !format.columns[i].is_input()) continue;
    std::vector<std::string_view> spare;
    for (int64_t place = 0; place < table.width(); ++place) {
      if (std::ranges::find(places, place) == places.end()) spare.push_back(table.names()[place]);
    }
    fail("{} has no column {}, which the model needs{}", table.source(), excerpt(wanted[i]),
         spare.empty() ? "" : fmt::format("; its other columns are {}", fmt::join(spare, ", ")));
  }
  return places;
}

Places locate_by_order(const TableFormat& format, const Table& table) {
  using Test = bool (*)(const Column&);
  const Test all = [](const Column&) { return true; };
  const Test all_but_target = [](const Column& each) { return each.role != Column::Role::target; };
  const Test inputs = [](const Column& each) { return each.is_input(); };
  // A model that learnt from arrays had its targets elsewhere, and a table has them last.
  const bool has_extra_target = std::ranges::all_of(format.columns, all_but_target) &&
                                table.width() == std::ssize(format.columns) + 1 &&
                                !table.is_array();
  const int64_t width = table.width() - (has_extra_target ? 1 : 0);
  for (const Test is_present : {all, all_but_target, inputs}) {
    if (std::ranges::count_if(format.columns, is_present) != width) continue;
    Places places(format.columns.size());
    int64_t next = 0;
    for (size_t i = 0; i < places.size(); ++i) {
      if (is_present(format.columns[i])) places[i] = next++;
    }
    return places;
  }
  fail(
      "{} has {} columns, but the model learnt from {}, of which {} are inputs; without a header "
      "in both tables, columns are matched by their order",
      table.source(), table.width(), format.columns.size(),
      std::ranges::count_if(format.columns, inputs));
}

}  // namespace

std::string name_key(std::string_view name) {
  std::string key = lower_case(composed(name));
  std::erase_if(key, [](char letter) {
    return std::string_view(" \t\n_-.#()[]").find(letter) != std::string_view::npos;
  });
  return key.empty() || spells_number(name) ? std::string(name) : key;
}

std::optional<int64_t> column_called(const Table& table, const std::string& name) {
  if (const std::optional<int64_t> place = match_names(table, {name})[0]) return place;
  const int64_t number = number_in<int64_t>(name).value_or(0);
  return number >= 1 && number <= table.width() ? std::optional(number - 1) : std::nullopt;
}

int64_t find_column(const Table& table, const std::string& name) {
  if (const std::optional<int64_t> place = column_called(table, name)) return *place;
  const bool is_number = number_in<int64_t>(name).has_value();
  fail<UsageError>("{} has no column {}{}", table.source(), excerpt(name),
                   is_number || !table.has_header()
                       ? fmt::format("; its columns are numbered from 1 to {}", table.width())
                       : suggestion(name, {table.names().begin(), table.names().end()}));
}

ChosenRoles chosen_roles(const Table& table, const ColumnChoices& choices) {
  using enum Column::Role;
  ChosenRoles roles(table.width());
  const auto choose = [&](const std::string& name, Column::Role role) {
    std::optional<Column::Role>& earlier = roles[find_column(table, name)];
    if (role == target && earlier && earlier != category) {
      fail<UsageError>("{}: column {} is the target, so it cannot be in --id or --ignore",
                       table.source(), excerpt(name));
    }
    earlier = role;
  };
  for (const std::string& name : choices.categorical) choose(name, category);
  for (const std::string& name : choices.ignore) choose(name, ignored);
  if (choices.id) choose(*choices.id, id);
  for (const std::string& name : choices.targets) choose(name, target);
  const std::optional<int64_t> group =
      choices.group ? column_called(table, *choices.group) : std::nullopt;
  if (group && !roles[*group]) roles[*group] = ignored;
  if (const std::optional<int64_t> parts = table.part_column(); parts && !roles[*parts])
    roles[*parts] = ignored;
  return roles;
}

Places locate_columns(const TableFormat& format, const Table& table) {
  return format.has_header() && table.has_header() ? locate_by_name(format, table)
                                                   : locate_by_order(format, table);
}

std::optional<int64_t> locate_column(const TableFormat& format, const Table& table,
                                     Column::Role role) {
  const auto found = std::ranges::find(format.columns, role, &Column::role);
  if (found == format.columns.end()) return std::nullopt;
  return locate_columns(format, table)[found - format.columns.begin()];
}

}  // namespace convoy::detail
