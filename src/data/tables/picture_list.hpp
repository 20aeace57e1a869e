// Tables whose rows name picture files.
#pragma once

#include "data/samples.hpp"
#include "data/tables/column_names.hpp"

namespace convoy::detail {

/// The first column that names pictures, of those that have no role yet.
std::optional<int64_t> find_picture_column(const Table& table, const ChosenRoles& roles,
                                           Warnings& warnings);

/// For a table that seems to list none: says so if the pictures that a column names lie in some
/// other folder beside it, since those may be the inputs that are meant.
std::optional<std::string> doubt_about_names(const Table& table, const ChosenRoles& roles);

/// Sets the pictures of `samples` from `column` and, from `target`, their labels, numbers or
/// partners.
void read_picture_list(const Table& table, int64_t column, std::optional<int64_t> target,
                       const ReadOptions& options, Samples& samples);

}  // namespace convoy::detail
