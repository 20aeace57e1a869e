// Tags in a table: one column whose cells list them, or a column of 0 and 1 for each.
#pragma once

#include "data/tables/column_survey.hpp"
#include "data/tables/target_column.hpp"

namespace convoy::detail {

/// Whether the labels are made of pieces that combine freely, as the words of a name do not.
bool combine_freely(const CategoryCounts& labels, std::string_view separators);
/// The pieces of a cell, without the brackets and quotes of a list.
std::vector<std::string> pieces_of(std::string_view cell, std::string_view separators);

/// The columns of 0 and 1, or of yes and no, with which `columns` ends.
std::vector<int64_t> last_flag_columns(const Table& table, const std::vector<int64_t>& columns);
/// Whether each row has exactly one of them set.
bool are_one_hot(const Table& table, const std::vector<int64_t>& columns);
/// Such as "label_1" and "tag_sunset".
bool is_named_like_a_tag(const Table& table, int64_t column);

/// The columns that hold tags, of those that may hold the targets. Unless tags are `wanted`, only
/// what plainly is tags counts.
std::vector<int64_t> find_tag_columns(const Table& table, const std::vector<int64_t>& candidates,
                                      bool lists_pictures, bool wanted);

TargetReader tag_reader(const Table& table, const std::vector<int64_t>& columns,
                        const ReadOptions& options);

}  // namespace convoy::detail
