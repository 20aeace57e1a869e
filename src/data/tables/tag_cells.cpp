#include "data/tables/tag_cells.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "data/targets/class_matching.hpp"

namespace convoy::detail {
namespace {

using Pieces = std::vector<std::string>;

constexpr std::string_view any_separator = ",;| ";

bool is_quote(char letter) { return letter == '\'' || letter == '"'; }

/// What the brackets of a list, a tuple or a set enclose.
std::optional<std::string_view> inside_brackets(std::string_view cell) {
  if (cell == "set()") return "";
  const size_t kind = cell.size() < 2 ? cell.npos : std::string_view("[({").find(cell.front());
  if (kind == cell.npos || cell.back() != "])}"[kind]) return std::nullopt;
  const std::string_view inside = trimmed(cell.substr(1, cell.size() - 2));
  const bool closes_early = inside.find(cell.back()) != cell.npos && !is_quote(inside.front());
  return closes_early ? std::nullopt : std::optional(inside);
}

/// Takes a string as Python or JSON writes it off the front of `text`.
std::string take_quoted(std::string_view& text) {
  std::string item;
  size_t end = 1;
  for (; end < text.size() && text[end] != text[0]; ++end)
    item += text[end] == '\\' && end + 1 < text.size() ? text[++end] : text[end];
  const auto decoded = nlohmann::json::parse(text.substr(0, end + 1), nullptr, false);
  text.remove_prefix(std::min(end + 1, text.size()));
  return composed(decoded.is_string() ? decoded.get<std::string>() : item);
}

bool has_only_digits(std::string_view cell) {
  return cell.find_first_not_of("0123456789 ") == cell.npos;
}

/// The length of the lists, if each cell is one of 0 and 1, and all are equally long.
std::optional<size_t> length_of_flags(const CategoryCounts& cells) {
  std::set<size_t> lengths;
  for (const auto& [cell, count] : cells) {
    const Pieces pieces = pieces_of(cell, any_separator);
    const auto is_flag = [](const std::string& piece) {
      const double value = number_in<double>(piece).value_or(-1);
      return value == 0 || value == 1;
    };
    if (pieces.size() < 2 || !std::ranges::all_of(pieces, is_flag)) return std::nullopt;
    lengths.insert(pieces.size());
  }
  return lengths.size() == 1 ? std::optional(*lengths.begin()) : std::nullopt;
}

std::vector<int64_t> places_of_ones(std::string_view cell) {
  std::vector<int64_t> places;
  for (int64_t place = 0; const std::string& piece : pieces_of(cell, any_separator)) {
    if (number_in<double>(piece) == 1.0) places.push_back(place);
    ++place;
  }
  return places;
}

/// Spaces separate where little else does, unless they lie inside names. The `known` tags show that
/// or, without any, words that never stand with another.
std::string_view separators_of(const CategoryCounts& cells, const std::vector<std::string>& known) {
  const auto has_space = [](std::string_view name) { return name.find(' ') != name.npos; };
  if (std::ranges::any_of(known, has_space)) return list_separators;
  CategoryCounts plain;
  int64_t lists = 0, spaced = 0;
  bool has_words = false;
  for (const auto& [cell, count] : cells) {
    if (cell.find_first_of(list_separators) != cell.npos || inside_brackets(cell)) {
      lists += count;
      continue;
    }
    plain.emplace(cell, count);
    spaced += has_space(cell) ? count : 0;
    has_words = has_words || !has_only_digits(cell);
  }
  const Combinations words(plain, " ");
  if (lists > 0)
    return 10 * lists < spaced && words.are_plainly_free() ? any_separator : list_separators;
  return !has_words || !known.empty() || words.has_recurring_piece() ? " " : list_separators;
}

/// R writes NA for an empty cell. Where that word stands with others, it is a tag.
void drop_missing(std::vector<Pieces>& texts, const std::vector<std::string>& known) {
  std::set<std::string> tags(known.begin(), known.end());
  for (const Pieces& pieces : texts) {
    if (pieces.size() > 1) tags.insert(pieces.begin(), pieces.end());
  }
  for (Pieces& pieces : texts) {
    if (pieces.size() == 1 && means_missing(pieces[0]) && !tags.contains(pieces[0])) pieces.clear();
  }
}

/// People begin a list with a capital. Single letters may be meant apart.
void unify_case(std::vector<Pieces>& texts, const std::vector<std::string>& known) {
  CategoryCounts counts;
  for (const Pieces& pieces : texts) {
    for (const std::string& piece : pieces) ++counts[piece];
  }
  std::map<std::string, std::pair<int64_t, std::string>> commonest;
  for (const auto& [name, count] : counts) {
    auto& best = commonest[lower_case(name)];
    best = std::max(best, {count, name});
  }
  const std::set<std::string> fixed(known.begin(), known.end());
  for (Pieces& pieces : texts) {
    for (std::string& piece : pieces) {
      if (piece.size() > 1 && !fixed.contains(piece)) piece = commonest[lower_case(piece)].second;
    }
  }
}

}  // namespace

Pieces pieces_of(std::string_view cell, std::string_view separators) {
  const std::optional<std::string_view> inside = inside_brackets(cell);
  // NumPy prints an array without commas.
  const bool is_array =
      inside && !inside->empty() && (is_quote(inside->front()) || has_only_digits(*inside));
  if (inside) separators = is_array || separators == any_separator ? ",;| \n" : list_separators;
  Pieces pieces;
  for (cell = inside.value_or(cell); !cell.empty(); cell = trimmed(cell)) {
    const size_t end = std::min(cell.find_first_of(separators), cell.size());
    if (inside && is_quote(cell.front())) {
      pieces.push_back(take_quoted(cell));
    } else {
      pieces.emplace_back(trimmed(cell.substr(0, end)));
      cell.remove_prefix(std::min(end + 1, cell.size()));
    }
  }
  std::erase(pieces, "");
  return pieces;
}

CategoryCounts count_texts(const Table& table, int64_t column) {
  CategoryCounts cells;
  for (int64_t row = 0; row < table.count(); ++row) ++cells[composed(table.text(row, column))];
  return cells;
}

Combinations::Combinations(const CategoryCounts& cells, std::string_view separators)
    : by_spaces_(separators == " ") {
  for (const auto& [cell, count] : cells) {
    const Pieces pieces = pieces_of(cell, separators);
    if (pieces.empty() || !all_.insert(pieces).second) continue;
    lengths_.insert(pieces.size());
    for (const std::string& piece : pieces) ++uses_[piece];
  }
}

bool Combinations::has_recurring_piece() const {
  return std::ranges::any_of(uses_, [](const auto& piece) { return piece.second > 1; });
}

size_t Combinations::count_joins() const {
  const auto stands_alone = [&](const std::string& piece) { return all_.contains({piece}); };
  return std::ranges::count_if(all_, [&](const Pieces& pieces) {
    return pieces.size() > 1 && std::ranges::all_of(pieces, stands_alone);
  });
}

bool Combinations::outnumber_pieces(size_t factor) const {
  // Spaces also join the words of one name, as in "medium high".
  const size_t more = by_spaces_ ? 1 : 0;
  return count_joins() > 2 * more ||
         (lengths_.size() >= 2 + more && all_.size() > factor * uses_.size());
}

bool are_multi_hot(const CategoryCounts& cells) {
  return length_of_flags(cells) && std::ranges::any_of(cells, [](const auto& cell) {
           return places_of_ones(cell.first).size() > 1;
         });
}

Tags tags_in_cells(const std::vector<std::string>& cells, const std::vector<std::string>& known,
                   std::string_view place, Warnings& warnings) {
  CategoryCounts counts;
  for (const std::string& cell : cells) ++counts[composed(cell)];
  if (const std::optional<size_t> length = length_of_flags(counts)) {
    Tags tags{numbered_classes(static_cast<int64_t>(*length))};
    for (const std::string& cell : cells) tags.sets.push_back(places_of_ones(cell));
    return tags;
  }
  const std::string_view separators = separators_of(counts, known);
  std::vector<Pieces> texts;
  texts.reserve(cells.size());
  for (const std::string& cell : cells) texts.push_back(pieces_of(composed(cell), separators));
  drop_missing(texts, known);
  unify_case(texts, known);
  if (separators == " " && known.empty()) {
    if (const Combinations words(counts, " "); words.has_several() && !words.are_plainly_free()) {
      warnings.push_back(fmt::format(
          "{}: each word is taken for a tag; commas between the tags keep a name whole", place));
    }
  }
  return Tags::from_texts(texts);
}

}  // namespace convoy::detail
