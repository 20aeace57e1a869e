// Tags in a table: columns whose cells list them, or a column of 0 and 1 for each.
#pragma once

#include "data/tables/tag_cells.hpp"
#include "data/tables/target_column.hpp"

namespace convoy::detail {

/// The columns of 0 and 1, or of yes and no, with which `columns` ends.
std::vector<int64_t> last_flag_columns(const Table& table, const std::vector<int64_t>& columns);
/// Whether such a column would be one, but for a few slips.
bool holds_mostly_flags(const Table& table, int64_t column);
/// Whether each row has exactly one of them set.
bool are_one_hot(const Table& table, const std::vector<int64_t>& columns);
/// Such as "label_1" and "label_2", or "tag_beach" and "tag_sunset".
bool are_named_like_tags(const Table& table, int64_t column, int64_t other);
/// Such as "tags" and "Finding Labels".
bool is_named_for_lists(const Table& table, int64_t column);
/// Whether its cells plainly list tags.
bool lists_tags(const Table& table, int64_t column);

/// The columns that hold tags, of those that may hold the targets. Unless tags are `wanted`, only
/// what plainly is tags counts.
std::vector<int64_t> find_tag_columns(const Table& table, std::vector<int64_t> candidates,
                                      bool lists_pictures, bool wanted);

/// The label is the name of the one column that is set.
TargetReader one_hot_reader(const Table& table, const std::vector<int64_t>& columns);

TargetReader tag_reader(const Table& table, const std::vector<int64_t>& columns,
                        const ReadOptions& options);

}  // namespace convoy::detail
