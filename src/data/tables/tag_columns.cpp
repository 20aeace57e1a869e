#include "data/tables/tag_columns.hpp"

#include <algorithm>
#include <set>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "data/layouts/names.hpp"
#include "data/targets/class_matching.hpp"

namespace convoy::detail {
namespace {

/// Where a column has any of these, spaces are a part of its names.
constexpr std::string_view list_separators = ",;|";

enum class Flag : uint8_t { blank, yes, no, minus_one, other };

Flag flag_in(const Table& table, int64_t row, int64_t column) {
  const NameWords cell{lower_case(table.category(row, column))};
  if (cell.front().empty()) return Flag::blank;
  if (has_any(cell, {"1", "true", "yes"})) return Flag::yes;
  if (has_any(cell, {"0", "false", "no"})) return Flag::no;
  return cell.front() == "-1" ? Flag::minus_one : Flag::other;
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

bool is_named_for_lists(const Table& table, int64_t column) {
  return has_any(words_of(table.names()[column]),
                 {"tags", "labels", "classes", "categories", "attributes", "genres", "keywords"});
}

/// The different ways in which the cells of a column combine their pieces.
struct Combinations {
  using Pieces = std::vector<std::string>;

  Combinations(const CategoryCounts& cells, std::string_view separators) {
    for (const auto& [cell, count] : cells) {
      const Pieces pieces = pieces_of(cell, separators);
      if (pieces.empty() || !all.insert(pieces).second) continue;
      lengths.insert(pieces.size());
      for (const std::string& piece : pieces) ++uses[piece];
    }
  }

  /// How many are made of pieces that also stand alone.
  [[nodiscard]] size_t count_joins() const {
    const auto stands_alone = [&](const std::string& piece) { return all.contains({piece}); };
    return std::ranges::count_if(all, [&](const Pieces& pieces) {
      return pieces.size() > 1 && std::ranges::all_of(pieces, stands_alone);
    });
  }

  std::set<Pieces> all;
  std::set<size_t> lengths;
  /// For each piece, the combinations that have it.
  std::map<std::string, int64_t> uses;
};

/// Names, dates and numbers hold spaces and commas too. So unless the column's name speaks of tags,
/// its cells must join words that also stand alone.
bool lists_tags(const Table& table, int64_t column) {
  if (table.is_array() || !table.notation(column).has_words) return false;
  const CategoryCounts cells = count_categories(table, column);
  if (is_named_for_lists(table, column))
    return combine_freely(cells, list_separators) || combine_freely(cells, " ");
  return kind_of_column(table, column) == ColumnKind::text &&
         Combinations(cells, list_separators).count_joins() > 1;
}

bool are_plainly_tags(const Table& table, const std::vector<int64_t>& flags,
                      const std::vector<int64_t>& candidates, bool lists_pictures) {
  const auto is_the_label = [&](int64_t column) { return is_named_for_targets(table, column); };
  if (are_one_hot(table, flags) || std::ranges::any_of(flags, is_the_label)) return false;
  // In a table of inputs, columns of 0 and 1 are most often just that.
  if (!lists_pictures)
    return std::ranges::all_of(flags, std::bind_front(is_named_like_a_tag, std::cref(table)));
  return std::ranges::all_of(candidates, [&](int64_t column) {
    return column >= flags.front() || is_named_like_an_identifier(table, column);
  });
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

/// Spaces separate where nothing else does, unless they lie inside names. The `known` tags show
/// that or, without any, words that never stand with another.
std::string_view separators_of(const CategoryCounts& cells, const std::vector<std::string>& known) {
  const auto any_cell = [&](const auto& test) {
    return std::ranges::any_of(cells, [&](const auto& entry) { return test(entry.first); });
  };
  const auto is_list = [](std::string_view cell) {
    return cell.find_first_of(list_separators) != std::string::npos || cell.starts_with('[');
  };
  const auto has_words = [](std::string_view cell) {
    return cell.find_first_not_of("0123456789 ") != std::string::npos;
  };
  if (any_cell(is_list)) return list_separators;
  if (!any_cell(has_words)) return " ";
  const auto has_space = [](std::string_view name) { return name.find(' ') != std::string::npos; };
  const auto recurs = [](const auto& piece) { return piece.second > 1; };
  const bool are_in_names = known.empty()
                                ? std::ranges::none_of(Combinations(cells, " ").uses, recurs)
                                : std::ranges::any_of(known, has_space);
  return are_in_names ? list_separators : " ";
}

TargetReader list_reader(const Table& table, int64_t column,
                         const std::vector<std::string>& known) {
  return {{}, [=](const std::vector<int64_t>& rows, Samples& samples) {
            // The cells' own text, since "1,2" is two tags here and no number.
            CategoryCounts cells;
            for (const int64_t row : rows) ++cells[composed(table.text(row, column))];
            const std::string_view separators = separators_of(cells, known);
            std::vector<std::vector<std::string>> texts;
            texts.reserve(rows.size());
            for (const int64_t row : rows)
              texts.push_back(pieces_of(composed(table.text(row, column)), separators));
            samples.tags = Tags::from_texts(texts);
            const auto has_several = [](const auto& pieces) { return pieces.size() > 1; };
            if (separators == " " && known.empty() && std::ranges::any_of(texts, has_several) &&
                !combine_freely(cells, " ")) {
              samples.warnings.push_back(
                  fmt::format("{}, column {}: each word is taken for a tag; commas between the "
                              "tags keep a name whole",
                              table.source(), excerpt(table.names()[column])));
            }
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

std::vector<std::string> pieces_of(std::string_view cell, std::string_view separators) {
  const bool is_list = cell.starts_with('[') && cell.ends_with(']');
  if (is_list) cell = cell.substr(1, cell.size() - 2);
  std::vector<std::string> pieces;
  for (size_t begin = 0, end = 0; begin < cell.size(); begin = end + 1) {
    end = std::min(cell.find_first_of(separators, begin), cell.size());
    std::string_view piece = trimmed(cell.substr(begin, end - begin));
    if (is_list && piece.size() > 1 && (piece[0] == '\'' || piece[0] == '"') &&
        piece.back() == piece[0])
      piece = piece.substr(1, piece.size() - 2);
    if (!piece.empty()) pieces.emplace_back(piece);
  }
  return pieces;
}

bool combine_freely(const CategoryCounts& labels, std::string_view separators) {
  const Combinations found(labels, separators);
  // Spaces also join the words of one name, as in "medium high".
  const size_t more = separators == " " ? 1 : 0;
  return found.count_joins() > 2 * more ||
         (found.lengths.size() >= 2 + more && found.all.size() > found.uses.size());
}

std::vector<int64_t> last_flag_columns(const Table& table, const std::vector<int64_t>& columns) {
  auto first = columns.end();
  while (first != columns.begin() && holds_flags(table, first[-1])) --first;
  return {first, columns.end()};
}

bool are_one_hot(const Table& table, const std::vector<int64_t>& columns) {
  for (int64_t row = 0; row < table.count(); ++row) {
    const auto is_set = [&](int64_t column) { return flag_in(table, row, column) == Flag::yes; };
    if (std::ranges::count_if(columns, is_set) != 1) return false;
  }
  return true;
}

bool is_named_like_a_tag(const Table& table, int64_t column) {
  std::string name = table.names()[column];
  std::erase_if(name, [](char letter) { return letter >= '0' && letter <= '9'; });
  return has_any(words_of(name), {"label", "tag", "class", "target", "y"});
}

std::vector<int64_t> find_tag_columns(const Table& table, const std::vector<int64_t>& candidates,
                                      bool lists_pictures, bool wanted) {
  if (candidates.empty()) return {};
  const auto named =
      std::ranges::find_if(candidates, std::bind_front(is_named_for_lists, std::cref(table)));
  if (wanted && named != candidates.end() && !holds_flags(table, *named)) return {*named};

  std::vector<int64_t> flags = last_flag_columns(table, candidates);
  // Inputs of 0 and 1 may stand just before the tags.
  const auto first_tag =
      std::ranges::find_if(flags, std::bind_front(is_named_like_a_tag, std::cref(table)));
  if (!lists_pictures && flags.end() - first_tag > 1) flags.erase(flags.begin(), first_tag);
  if (flags.size() > 1 && (wanted || are_plainly_tags(table, flags, candidates, lists_pictures)))
    return flags;
  return wanted || lists_tags(table, candidates.back()) ? std::vector{candidates.back()}
                                                        : std::vector<int64_t>();
}

TargetReader tag_reader(const Table& table, const std::vector<int64_t>& columns,
                        const ReadOptions& options) {
  const std::vector<std::string>& known = options.classes;
  const int64_t first = columns.front();
  const bool is_one_tag =
      holds_flags(table, first) &&
      (known.empty() || std::ranges::count(known, composed(table.names()[first])) > 0);
  if (columns.size() == 1 && !is_one_tag) return list_reader(table, first, known);
  require_columns_for(known, table, columns);
  return flag_reader(table, columns);
}

}  // namespace convoy::detail
