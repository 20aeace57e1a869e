// Signs that a table's last column is not the one thing to learn from it.
#pragma once

#include "data/tables/column_names.hpp"

namespace convoy::detail {

/// Why `target`, which nobody has named, may be the wrong column or only a part of the answer, and
/// what settles that. `pictures` is the column that names pictures, if the table lists some.
std::optional<std::string> doubt_about_target(const Table& table, const ChosenRoles& roles,
                                              int64_t target, std::optional<int64_t> pictures);

}  // namespace convoy::detail
