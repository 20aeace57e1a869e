#include "data/tables/text_file.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "data/tables/cell.hpp"

namespace convoy::detail {
namespace {

bool is_signed_number(std::string_view text) {
  if (text.size() < 2 || (text[0] != '-' && text[0] != '+')) return false;
  if (text.find_first_of("0123456789.") != 1) return false;  // "-inf" is a formula to a spreadsheet
  double value = 0;
  const char* end = text.data() + text.size();
  return std::from_chars(text.data() + 1, end, value).ptr == end;
}

bool may_start_formula(std::string_view text) {
  if (text.starts_with('\t') || text.starts_with('\r')) return true;
  // Some spreadsheets skip spaces, and East Asian ones take the full-width signs too.
  const auto begins = [start = trimmed(text)](const char* sign) { return start.starts_with(sign); };
  static constexpr std::array signs = {"=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20"};
  return std::ranges::any_of(signs, begins) && !is_signed_number(text);
}

}  // namespace

std::string csv_cell(std::string_view text) {
  const bool is_formula = may_start_formula(text);
  // Semicolons and tabs separate cells in some spreadsheets, where a formula could follow one.
  if (!is_formula && text.find_first_of(",;\"\t\r\n") == std::string_view::npos &&
      trimmed(text) == text) {
    return std::string(text);
  }
  std::string cell = is_formula ? "\"'" : "\"";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return cell + '"';
}

}  // namespace convoy::detail
