// Finds the columns of a table that a user or a model speaks of.
#pragma once

#include "data/tables/table_format.hpp"

namespace convoy::detail {

/// What is left of a name without its case, spaces and punctuation.
std::string name_key(std::string_view name);

/// The column with that name, or else the only one with its key, or else the one with that number
/// from 1.
std::optional<int64_t> column_called(const Table& table, const std::string& name);
/// The same, but throws a UsageError if there is none.
int64_t find_column(const Table& table, const std::string& name);

/// For each column, the role that the user has given it, if any. Groups and parts are ignored.
using ChosenRoles = std::vector<std::optional<Column::Role>>;
ChosenRoles chosen_roles(const Table& table, const ColumnChoices& choices);

/// For each of the format's columns, its place in the table: by name if both have a header, and
/// otherwise by order. Throws if an input is missing.
std::vector<std::optional<int64_t>> locate_columns(const TableFormat& format, const Table& table);

/// The place in the table of the format's column with that role.
std::optional<int64_t> locate_column(const TableFormat& format, const Table& table,
                                     Column::Role role);

}  // namespace convoy::detail
