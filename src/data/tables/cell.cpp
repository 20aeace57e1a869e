#include "data/tables/cell.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <span>
#include "base/errors.hpp"
#include "base/text.hpp"

namespace convoy::detail {
namespace {

using namespace std::string_view_literals;
using Signs = std::span<const std::string_view>;

constexpr std::string_view decimal_digits = "0123456789";
constexpr std::array blanks = {" "sv,      "\t"sv,     "\r"sv,     "\n"sv,    "\u00a0"sv,
                               "\u202f"sv, "\u3000"sv, "\u200b"sv, "\ufeff"sv};
constexpr std::array minus_signs = {"-"sv, "\u2212"sv};
constexpr std::array unit_signs = {"$"sv, "\u20ac"sv, "\u00a3"sv, "\u00a5"sv, "%"sv};
constexpr std::array group_signs = {" "sv, "\u00a0"sv, "\u202f"sv, "'"sv, "\u2019"sv};

/// Takes one of `signs` off the front of `text`, if one is there.
bool take_prefix(std::string_view& text, Signs signs) {
  const auto found = std::ranges::find_if(signs, [&](auto sign) { return text.starts_with(sign); });
  if (found != signs.end()) text.remove_prefix(found->size());
  return found != signs.end();
}

bool take_suffix(std::string_view& text, Signs signs) {
  const auto found = std::ranges::find_if(signs, [&](auto sign) { return text.ends_with(sign); });
  if (found != signs.end()) text.remove_suffix(found->size());
  return found != signs.end();
}

/// Moves the digits at the front of `text` to the end of `to`, and counts them.
size_t move_digits(std::string_view& text, std::string& to) {
  const size_t count = std::min(text.find_first_not_of(decimal_digits), text.size());
  to += text.substr(0, count);
  text.remove_prefix(count);
  return count;
}

/// A number as C writes it.
std::optional<double> parse_plain(std::string_view text) {
  const std::optional<double> value = number_in<double>(text);
  return value && std::abs(*value) <= std::numeric_limits<float>::max() ? value : std::nullopt;
}

/// A number without a sign, whose thousands may be grouped.
std::optional<double> parse_magnitude(std::string_view text, DecimalMark mark) {
  const std::array decimal = {mark == DecimalMark::point ? "."sv : ","sv};
  const std::array grouping = {mark == DecimalMark::point ? ","sv : "."sv};
  std::string plain;
  const size_t leading = move_digits(text, plain);
  if (leading >= 1 && leading <= 3 && plain[0] != '0') {
    while (take_prefix(text, grouping) || take_prefix(text, group_signs)) {
      if (move_digits(text, plain) != 3) return std::nullopt;
    }
  }
  if (take_prefix(text, decimal)) {
    plain += '.';
    move_digits(text, plain);
  }
  if (!text.empty() && text[0] != 'e' && text[0] != 'E') return std::nullopt;
  return parse_plain(plain += text);
}

/// Spares most cells the search for the signs above, which all lie outside this range.
bool is_visible_ascii(char letter) { return letter > ' ' && letter <= '~'; }

}  // namespace

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && !is_visible_ascii(text.front()) && take_prefix(text, blanks)) {
  }
  while (!text.empty() && !is_visible_ascii(text.back()) && take_suffix(text, blanks)) {
  }
  return text;
}

bool means_missing(std::string_view cell) {
  static constexpr std::array words = {""sv,     "na"sv,   "n/a"sv, "#n/a"sv, "<na>"sv, "nan"sv,
                                       "null"sv, "none"sv, "?"sv,   "-"sv,    "."sv,    "\\n"sv};
  return cell.size() <= 4 && std::ranges::find(words, lower_case(cell)) != words.end();
}

std::optional<double> parse_number(std::string_view cell, DecimalMark mark) {
  if (mark == DecimalMark::point) {
    if (const std::optional<double> value = parse_plain(cell)) return value;
  }
  bool is_negative = take_prefix(cell, minus_signs);
  if (take_prefix(cell, unit_signs) || take_suffix(cell, unit_signs)) cell = trimmed(cell);
  if (!is_negative) is_negative = take_prefix(cell, minus_signs);
  if (!is_negative && cell.starts_with('+')) cell.remove_prefix(1);
  const std::optional<double> magnitude = parse_magnitude(cell, mark);
  return magnitude && is_negative ? -*magnitude : magnitude;
}

std::optional<double> parse_coordinate(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  if (const std::optional<double> value = parse_plain(text)) return value;
  std::string plain(text);
  std::ranges::replace(plain, ',', '.');
  return parse_plain(plain);
}

std::optional<std::string> value_key(std::string_view cell) {
  // Codes such as "007" and "1E3" have no other spelling.
  const bool has_mark = cell.find_first_of(".,") != std::string_view::npos;
  std::string plain(cell);
  std::ranges::replace(plain, ',', '.');
  const std::optional<double> value = parse_plain(plain);
  if (!value) return std::nullopt;
  return has_mark ? fmt::to_string(*value) : plain;
}

bool spells_number(std::string_view cell) {
  return parse_number(cell, DecimalMark::point) || parse_number(cell, DecimalMark::comma);
}

bool spells_quantity(std::string_view cell) {
  const size_t first = cell.find_first_not_of("(<>=~ ");
  const size_t last = cell.find_last_of(decimal_digits);
  if (last == std::string_view::npos) return false;
  const bool has_file_suffix = cell.substr(last + 1).starts_with('.');
  return !has_file_suffix && spells_number(cell.substr(first, last + 1 - first));
}

std::string excerpt(std::string_view cell) {
  size_t length = std::min<size_t>(cell.size(), 60);
  while (length < cell.size() && (cell[length] & 0xc0) == 0x80) ++length;  // ends a UTF-8 letter
  std::string shown(cell.substr(0, length));
  std::ranges::replace_if(shown, [](unsigned char letter) { return letter < ' '; }, ' ');
  return "'" + shown + (length < cell.size() ? "...'" : "'");
}

}  // namespace convoy::detail
