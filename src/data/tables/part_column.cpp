#include "data/tables/part_column.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include "base/text.hpp"
#include "data/tables/picture_list.hpp"

namespace convoy::detail {
namespace {

/// "Training" or "PublicTest", but not "test tube".
std::optional<Part> part_in_cell(const std::string& cell) {
  NameWords words = words_of(cell);
  std::erase_if(
      words, [](const std::string& word) { return has_any({word}, {"public", "private", "set"}); });
  if (words.size() != 1) return std::nullopt;
  return words[0] == "dev" ? Part::val : part_named_in(words);
}

/// In a column such as `is_valid`.
std::optional<Part> part_by_flag(const std::string& cell, Part if_set) {
  if (has_any({lower_case(cell)}, {"1", "true", "yes"})) return if_set;
  if (!has_any({lower_case(cell)}, {"0", "false", "no"})) return std::nullopt;
  return if_set == Part::train ? Part::test : Part::train;
}

/// Beside other inputs than pictures, `is_valid` may well be what there is to learn.
std::optional<Part> part_flagged_by(const Table& table, int64_t column) {
  const NameWords name = words_of(table.names()[column]);
  if (name.size() < 2 || name[0] != "is" || table.width() < 3) return std::nullopt;
  for (int64_t other = 0; other < table.width(); ++other) {
    if (has_picture_suffixes(table, other)) return part_named_in({name[1]});
  }
  return std::nullopt;
}

std::vector<Part> parts_in(const Table& table, int64_t column) {
  const std::optional<Part> flagged = part_flagged_by(table, column);
  std::map<std::string, Part> by_cell;
  for (int64_t row = 0; row < table.count(); ++row) {
    const std::string cell = table.category(row, column);
    if (by_cell.contains(cell)) continue;
    const std::optional<Part> part = flagged ? part_by_flag(cell, *flagged) : part_in_cell(cell);
    if (!part) return {};
    by_cell.emplace(cell, *part);
  }
  const auto has = [&](Part part) {
    return std::ranges::count(by_cell | std::views::values, part);
  };
  // A competition's public test part is for choosing, and its private one for the score.
  for (auto& [cell, part] : by_cell) {
    if (has(Part::val) == 0 && has(Part::test) > 1 && has_any(words_of(cell), {"public"}))
      part = Part::val;
  }
  if (has(Part::train) == 0 || has(Part::train) == std::ssize(by_cell)) return {};
  std::vector<Part> parts(table.count());
  for (int64_t row = 0; row < table.count(); ++row)
    parts[row] = by_cell.at(table.category(row, column));
  return parts;
}

}  // namespace

std::optional<PartColumn> find_part_column(const Table& table) {
  for (int64_t column = 0; column < table.width() && !table.is_array(); ++column) {
    if (std::vector<Part> parts = parts_in(table, column); !parts.empty())
      return PartColumn{column, std::move(parts)};
  }
  return std::nullopt;
}

}  // namespace convoy::detail
