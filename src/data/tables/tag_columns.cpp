#include "data/tables/tag_columns.hpp"

#include <algorithm>
#include <set>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "data/layouts/names.hpp"
#include "data/targets/class_matching.hpp"

namespace convoy::detail {
namespace {

enum class Flag : uint8_t { blank, yes, no, minus_one, other };

Flag flag_in(const Table& table, int64_t row, int64_t column) {
  const NameWords cell{lower_case(table.category(row, column))};
  if (cell.front().empty()) return Flag::blank;
  if (has_any(cell, {"1", "true", "yes", "y", "x", "✓"})) return Flag::yes;
  if (has_any(cell, {"0", "false", "no", "n"})) return Flag::no;
  if (cell.front() == "-1") return Flag::minus_one;
  const std::optional<double> value = number_in<double>(cell.front());  // as in 1E+00
  const bool has_exponent = cell.front().find('e') != std::string::npos;
  return has_exponent && value == 0   ? Flag::no
         : has_exponent && value == 1 ? Flag::yes
                                      : Flag::other;
}

std::set<Flag> flags_in(const Table& table, const std::vector<int64_t>& columns) {
  std::set<Flag> seen;
  for (const int64_t column : columns) {
    for (int64_t row = 0; row < table.count() && !seen.contains(Flag::other); ++row)
      seen.insert(flag_in(table, row, column));
  }
  return seen;
}

bool holds_flags(const Table& table, int64_t column) {
  const std::set<Flag> seen = flags_in(table, {column});
  return !seen.contains(Flag::other) && seen != std::set{Flag::blank};
}

/// Whether its cells are mostly words of other kinds, and no flags with a few slips among them.
bool holds_names(const Table& table, int64_t column) {
  int64_t lead = 0;
  for (int64_t row = 0; row < table.count(); ++row) {
    const Flag flag = flag_in(table, row, column);
    if (flag != Flag::blank) lead += flag == Flag::other ? 1 : -1;
  }
  return lead > 0;
}

/// The word, such as "label", by which a name says that its column is one of several tags.
std::string tag_word_of(const Table& table, int64_t column) {
  std::string name = table.names()[column];
  std::erase_if(name, [](char letter) { return letter >= '0' && letter <= '9'; });
  const NameWords words = words_of(name);
  if (words == NameWords{"y"}) return "y";
  for (const char* word : {"label", "tag", "class", "target"}) {
    if (!words.empty() && (words.front() == word || words.back() == word)) return word;
  }
  return "";
}

/// The columns named like the last of them, with which `columns` ends.
std::vector<int64_t> last_named_alike(const Table& table, const std::vector<int64_t>& columns) {
  auto first = columns.end();
  while (first != columns.begin() && are_named_like_tags(table, first[-1], columns.back())) --first;
  return {first, columns.end()};
}

/// Such as "fold" and "is_valid". A bare "train" may be a tag.
bool is_named_for_parts(const Table& table, int64_t column) {
  const NameWords words = words_of(table.names()[column]);
  return has_any({name_key(table.names()[column])}, {"fold", "kfold", "split", "usage"}) ||
         (words.size() == 2 && words[0] == "is" && part_named_in(words));
}

bool has_several_set(const Table& table, const std::vector<int64_t>& columns) {
  for (int64_t row = 0; row < table.count(); ++row) {
    const auto is_set = [&](int64_t column) { return flag_in(table, row, column) == Flag::yes; };
    if (std::ranges::count_if(columns, is_set) > 1) return true;
  }
  return false;
}

bool are_plainly_tags(const Table& table, const std::vector<int64_t>& flags,
                      const std::vector<int64_t>& candidates, bool lists_pictures) {
  const auto is_the_label = [&](int64_t column) { return is_named_for_targets(table, column); };
  if (are_one_hot(table, flags) || std::ranges::any_of(flags, is_the_label)) return false;
  // In a table of inputs, columns of 0 and 1 are most often just that.
  if (!lists_pictures)
    return last_named_alike(table, flags) == flags && has_several_set(table, flags);
  return std::ranges::all_of(candidates, [&](int64_t column) {
    return column >= flags.front() || is_named_like_an_identifier(table, column);
  });
}

/// The last that is named for lists, and has them if any does.
std::optional<int64_t> column_named_for_lists(const Table& table, std::vector<int64_t> columns) {
  std::erase_if(columns, [&](int64_t column) {
    return !is_named_for_lists(table, column) || holds_flags(table, column);
  });
  std::ranges::stable_sort(columns, {}, std::bind_front(lists_tags, std::cref(table)));
  return columns.empty() ? std::nullopt : std::optional(columns.back());
}

/// A spreadsheet may write only the ones, and some data sets write -1 for no. Beside a real no,
/// either would mean that nobody knows.
TargetReader flag_reader(const Table& table, const std::vector<int64_t>& columns) {
  const std::set<Flag> seen = flags_in(table, columns);
  const Flag absent = seen.contains(Flag::no)
                          ? Flag::no
                          : (seen.contains(Flag::minus_one) ? Flag::minus_one : Flag::blank);
  TargetReader reader;
  for (const int64_t column : columns) {
    reader.checks.push_back({column, [=](int64_t row) -> std::optional<std::string> {
                               const Flag flag = flag_in(table, row, column);
                               if (flag == Flag::yes || flag == absent) return std::nullopt;
                               if (flag == Flag::blank)
                                 return "it does not say whether the row has this tag";
                               return fmt::format("{} is neither 0 nor 1",
                                                  excerpt(table.text(row, column)));
                             }});
  }
  reader.read = [=](const std::vector<int64_t>& rows, Samples& samples) {
    for (const int64_t column : columns)
      samples.tags.names.push_back(composed(table.names()[column]));
    for (const int64_t row : rows) {
      std::vector<int64_t>& set = samples.tags.sets.emplace_back();
      for (int64_t tag = 0; tag < std::ssize(columns); ++tag) {
        if (flag_in(table, row, columns[tag]) == Flag::yes) set.push_back(tag);
      }
    }
  };
  return reader;
}

/// Several columns, such as "tag1" and "tag2", are one list.
TargetReader list_reader(const Table& table, const std::vector<int64_t>& columns,
                         const std::vector<std::string>& known) {
  const std::string place =
      fmt::format("{}, column {}", table.source(), excerpt(table.names()[columns.front()]));
  return {{}, [=](const std::vector<int64_t>& rows, Samples& samples) {
            std::vector<std::string> cells;
            for (const int64_t row : rows) {
              std::string& cell = cells.emplace_back(table.text(row, columns.front()));
              for (size_t i = 1; i < columns.size(); ++i) {
                const std::string more = table.text(row, columns[i]);
                cell += "," + (means_missing(more) ? "" : more);
              }
            }
            samples.tags = tags_in_cells(cells, known, place, samples.warnings);
          }};
}

/// A tag without its column is not known to be absent, so it cannot be scored.
void require_columns_for(const std::vector<std::string>& known, const Table& table,
                         const std::vector<int64_t>& columns) {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const int64_t column : columns) names.push_back(table.names()[column]);
  const std::vector<int64_t> places = match_classes(names, known);
  for (int64_t tag = 0; tag < std::ssize(known); ++tag) {
    if (std::ranges::count(places, tag) == 0)
      fail<MissingTargets>("{} has no column for the tag {}", table.source(), excerpt(known[tag]));
  }
}

}  // namespace

std::vector<int64_t> last_flag_columns(const Table& table, const std::vector<int64_t>& columns) {
  auto first = columns.end();
  while (first != columns.begin() && holds_flags(table, first[-1])) --first;
  return {first, columns.end()};
}

bool holds_mostly_flags(const Table& table, int64_t column) { return !holds_names(table, column); }

bool are_one_hot(const Table& table, const std::vector<int64_t>& columns) {
  for (int64_t row = 0; row < table.count(); ++row) {
    const auto is_set = [&](int64_t column) { return flag_in(table, row, column) == Flag::yes; };
    if (std::ranges::count_if(columns, is_set) != 1) return false;
  }
  return true;
}

bool are_named_like_tags(const Table& table, int64_t column, int64_t other) {
  const std::string word = tag_word_of(table, column);
  return !word.empty() && word == tag_word_of(table, other);
}

bool is_named_for_lists(const Table& table, int64_t column) {
  const NameWords words = words_of(table.names()[column]);
  return !has_any(words, {"n", "num", "number", "count"}) &&
         has_any(words, {"tags", "labels", "classes", "categories", "attributes", "genres",
                         "keywords", "ids"});
}

bool lists_tags(const Table& table, int64_t column) {
  if (table.is_array()) return false;
  const bool is_named = is_named_for_lists(table, column);
  const bool has_words = table.notation(column).has_words;
  if (!is_named && !has_words) return false;
  const CategoryCounts cells = count_texts(table, column);
  const Combinations items(cells, list_separators), words(cells, " ");
  // Names and dates hold spaces and commas too, so the cells must join what also stands alone.
  if (!is_named) {
    return kind_of_column(table, column) == ColumnKind::text &&
           (items.count_joins() > 1 || are_multi_hot(cells));
  }
  // Labels and classes are often single. Among numbers, their "1,5" may be a fraction.
  if (!has_any(words_of(table.names()[column]), {"labels", "classes", "categories"}))
    return items.has_several() || words.count_joins() > 0 || words.are_plainly_free();
  return (has_words && items.are_plainly_free()) || words.are_plainly_free() ||
         are_multi_hot(cells);
}

std::vector<int64_t> find_tag_columns(const Table& table, std::vector<int64_t> candidates,
                                      bool lists_pictures, bool wanted) {
  while (candidates.size() > 1 && is_named_for_parts(table, candidates.back()))
    candidates.pop_back();
  const int64_t last = candidates.back();
  if (wanted) {
    if (const auto named = column_named_for_lists(table, candidates)) return {*named};
    if (auto alike = last_named_alike(table, candidates); alike.size() > 1) return alike;
    while (candidates.size() > 1 && is_named_like_an_identifier(table, candidates.back()) &&
           tag_word_of(table, candidates.back()).empty())
      candidates.pop_back();
  }
  std::vector<int64_t> flags = last_flag_columns(table, candidates);
  // Inputs of 0 and 1 may stand just before the tags.
  if (auto alike = last_named_alike(table, flags); !lists_pictures && alike.size() > 1)
    flags = std::move(alike);
  if (flags.size() > 1 && (wanted || are_plainly_tags(table, flags, candidates, lists_pictures)))
    return flags;
  return wanted || lists_tags(table, last) ? std::vector{last} : std::vector<int64_t>();
}

TargetReader one_hot_reader(const Table& table, const std::vector<int64_t>& columns) {
  TargetReader reader = flag_reader(table, columns);
  reader.checks.push_back({columns.front(), [=](int64_t row) -> std::optional<std::string> {
                             if (are_one_hot(table.select({row}), columns)) return std::nullopt;
                             return "not exactly one of the classes' columns is set";
                           }});
  reader.read = [read_tags = reader.read](const std::vector<int64_t>& rows, Samples& samples) {
    read_tags(rows, samples);
    const Tags tags = std::exchange(samples.tags, {});
    std::vector<std::string> texts;
    texts.reserve(rows.size());
    for (const std::vector<int64_t>& set : tags.sets) texts.push_back(tags.names[set.front()]);
    samples.labels = Labels::from_texts(texts);
  };
  return reader;
}

TargetReader tag_reader(const Table& table, const std::vector<int64_t>& columns,
                        const ReadOptions& options) {
  const std::vector<std::string>& known = options.classes;
  const int64_t first = columns.front();
  const bool is_one_tag =
      holds_flags(table, first) &&
      (known.empty() || std::ranges::count(known, composed(table.names()[first])) > 0);
  if (columns.size() == 1 ? !is_one_tag : holds_names(table, first))
    return list_reader(table, columns, known);
  require_columns_for(known, table, columns);
  return flag_reader(table, columns);
}

}  // namespace convoy::detail
