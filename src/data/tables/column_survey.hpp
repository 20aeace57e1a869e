// What the cells of one column hold, taken together.
#pragma once

#include <map>

#include "data/tables/table.hpp"

namespace convoy::detail {

enum class ColumnKind : uint8_t {
  empty,    ///< Every cell is missing.
  numbers,  ///< Most of the others are numbers or meant to be, so that the rest are mistakes.
  text,
};

ColumnKind kind_of_column(const Table& table, int64_t column);

using CategoryCounts = std::map<std::string, int64_t>;

/// How often each category occurs. An empty cell is the category "".
CategoryCounts count_categories(const Table& table, int64_t column);

/// Warns if two categories differ only in case, which is more often a slip than not.
void report_near_twins(const Table& table, int64_t column, const CategoryCounts& counts,
                       Warnings& warnings);

/// Such as "id", "user_id" and "PassengerId".
bool is_named_like_an_identifier(const Table& table, int64_t column);

/// Whether the column tells rows apart instead of describing them.
bool looks_like_an_identifier(const Table& table, int64_t column, ColumnKind kind);

}  // namespace convoy::detail
