#include "data/tables/column_survey.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <unordered_set>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "data/tables/cell.hpp"
#include "data/tables/column_names.hpp"

namespace convoy::detail {
namespace {

/// In fewer rows than this, cells may all differ by chance.
constexpr int64_t fewest_telling_rows = 10;
/// Up to this many different quantities, such as "36 months", may well be categories.
constexpr size_t most_quantity_categories = 12;

bool nearly_all_differ(const Table& table, int64_t column) {
  // Hashes take less room than the texts, and a rare collision changes nothing here.
  std::vector<size_t> hashes;
  for (int64_t row = 0; row < table.count(); ++row) {
    const std::string text = table.text(row, column);
    if (!text.empty()) hashes.push_back(std::hash<std::string>{}(text));
  }
  std::ranges::sort(hashes);
  return 10 * std::ranges::unique(hashes).size() <= hashes.size();
}

bool holds_whole_numbers(const Table& table, int64_t column) {
  for (int64_t row = 0; row < table.count(); ++row) {
    const double value = table.number(row, column).value_or(0);
    if (value != std::round(value)) return false;
  }
  return true;
}

/// Whether it numbers the rows of its source, from 0 or from 1.
bool counts_rows(const Table& table, int64_t column) {
  const auto offset = [&](int64_t row) {
    return table.number(row, column).value_or(NAN) - table.origin(row);
  };
  for (int64_t row = 1; row < table.count(); ++row) {
    if (offset(row) != offset(0)) return false;
  }
  return offset(0) == 0 || offset(0) == 1;
}

}  // namespace

ColumnKind kind_of_column(const Table& table, int64_t column) {
  int64_t numbers = 0;
  int64_t quantities = 0;
  int64_t words = 0;
  std::unordered_set<std::string> some_quantities;
  for (int64_t row = 0; row < table.count() && 2 * numbers <= table.count(); ++row) {
    if (table.number(row, column)) {
      ++numbers;
    } else if (std::string text = table.text(row, column); spells_quantity(text)) {
      ++quantities;
      if (some_quantities.size() <= most_quantity_categories)
        some_quantities.insert(std::move(text));
    } else if (!means_missing(text)) {
      ++words;
    }
  }
  if (numbers + quantities + words == 0) return ColumnKind::empty;
  const bool are_measured = some_quantities.size() > most_quantity_categories;
  const int64_t meant = numbers + (are_measured ? quantities : 0);
  return table.is_array() || 2 * meant >= numbers + quantities + words ? ColumnKind::numbers
                                                                       : ColumnKind::text;
}

CategoryCounts count_categories(const Table& table, int64_t column) {
  CategoryCounts counts;
  for (int64_t row = 0; row < table.count(); ++row) ++counts[table.category(row, column)];
  return counts;
}

void report_near_twins(const Table& table, int64_t column, const CategoryCounts& counts,
                       Warnings& warnings) {
  std::map<std::string, std::string_view> spellings;
  for (const auto& [category, count] : counts) {
    const auto [earlier, is_new] = spellings.try_emplace(lower_case(category), category);
    if (is_new) continue;
    warnings.push_back(fmt::format(
        "{}, column {}: {} and {} differ only in case, and are kept apart", table.source(),
        excerpt(table.names()[column]), excerpt(earlier->second), excerpt(category)));
    return;
  }
}

bool is_named_like_an_identifier(const Table& table, int64_t column) {
  static constexpr std::array<std::string_view, 8> keys = {"id",  "uuid", "index",     "idx",
                                                           "row", "no",   "rownumber", "unnamed:0"};
  if (!table.has_header()) return false;
  const std::string& name = table.names()[column];
  if (column == 0 && name == "1") return true;  // pandas and R leave their index without a name
  if (std::ranges::find(keys, name_key(name)) != keys.end()) return true;
  const std::string lower = lower_case(name);
  if (lower.starts_with("id_")) return true;
  if (name.size() < 3 || !lower.ends_with("id")) return false;
  // The letters must be a word of their own, which they are not in "acid" or "PAID".
  const char before = name[name.size() - 3];
  return std::string_view(" _-.").find(before) != std::string_view::npos ||
         (name[name.size() - 2] == 'I' && before >= 'a' && before <= 'z');
}

bool looks_like_an_identifier(const Table& table, int64_t column, ColumnKind kind) {
  if (table.is_array()) return false;
  if (is_named_like_an_identifier(table, column)) {
    return holds_whole_numbers(table, column) && nearly_all_differ(table, column);
  }
  if (table.count() < fewest_telling_rows) return false;
  return kind == ColumnKind::text ? nearly_all_differ(table, column) : counts_rows(table, column);
}

}  // namespace convoy::detail
