#include "data/tables/grid.hpp"

#include <algorithm>
#include <map>

#include "base/errors.hpp"
#include "data/tables/cell.hpp"

namespace convoy::detail {
namespace {

/// Lines end in LF, CRLF or CR.
int64_t count_line_ends(std::string_view text) {
  int64_t count = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\r' || (text[i] == '\n' && (i == 0 || text[i - 1] != '\r'))) ++count;
  }
  return count;
}

/// The place of the quote that matches the one at the front, or npos. Two in a row stand for one.
size_t find_closing_quote(std::string_view text) {
  size_t place = text.find('"', 1);
  while (place != std::string_view::npos && text.substr(place).starts_with("\"\"")) {
    place = text.find('"', place + 2);
  }
  return place;
}

std::optional<char> declared_separator(std::string_view text) {
  const bool is_declared =
      text.size() > 5 && text.starts_with("sep=") && (text[5] == '\r' || text[5] == '\n');
  return is_declared ? std::optional(text[4]) : std::nullopt;
}

/// How many rows have the usual length, if that is more than one cell.
int64_t count_even_rows(const Grid& grid) {
  const int64_t usual = grid.usual_length();
  int64_t count = 0;
  for (int64_t row = 0; row < grid.count(); ++row) count += grid.length(row) == usual ? 1 : 0;
  return usual > 1 ? count : 0;
}

}  // namespace

Grid::Grid(std::string_view text, char separator, int64_t most_rows) : separator_(separator) {
  if (declared_separator(text)) text.remove_prefix(5);
  if (most_rows > std::ssize(text)) {
    text_.reserve(text.size());
    ends_.reserve(std::ranges::count_if(text, [&](char letter) { return ends_cell(letter); }) + 1);
  }
  while (!text.empty() && count() < most_rows) take_row(text);
}

void Grid::take_row(std::string_view& rest) {
  Row row{.start = text_.size(), .first_cell = ends_.size(), .length = 0, .line = next_line_};
  for (bool has_more = true; has_more; ++row.length) {
    take_cell(rest);
    if (text_.size() - row.start > std::numeric_limits<uint32_t>::max()) {
      fail("line {} of a table is longer than 4 GiB", row.line);
    }
    ends_.push_back(text_.size() - row.start);
    has_more = rest.starts_with(separator_);
    rest.remove_prefix(rest.starts_with("\r\n") ? 2 : std::min<size_t>(rest.size(), 1));
  }
  ++next_line_;
  if (text_.size() > row.start) {
    rows_.push_back(row);
  } else {
    ends_.resize(row.first_cell);
  }
}

void Grid::take_cell(std::string_view& rest) {
  skip_padding(rest);
  if (rest.starts_with('"') && take_quoted_cell(rest)) return;
  const size_t length =
      std::ranges::find_if(rest, [&](char letter) { return ends_cell(letter); }) - rest.begin();
  text_ += trimmed(rest.substr(0, length));
  rest.remove_prefix(length);
}

bool Grid::take_quoted_cell(std::string_view& rest) {
  const size_t close = find_closing_quote(rest);
  const bool is_closed = close != std::string_view::npos;
  const std::string_view inside = is_closed ? rest.substr(1, close - 1) : "";
  std::string_view after = is_closed ? rest.substr(close + 1) : "";
  if (separator_ != ' ') skip_padding(after);
  const int64_t line_ends = count_line_ends(inside);
  if (!is_closed || (!after.empty() && !ends_cell(after[0]))) {
    // Quotes within one line, as in `"Big" Joe`, are part of the text. Any others have swallowed
    // rows.
    if ((!is_closed || line_ends > 0) && !unclosed_quote_) unclosed_quote_ = next_line_;
    return false;
  }
  const std::string_view kept = trimmed(inside);
  for (size_t i = 0; i < kept.size(); ++i) {
    if (kept[i] == '"' || kept.substr(i).starts_with("\r\n")) ++i;
    text_ += kept[i] == '\r' ? '\n' : kept[i];
  }
  next_line_ += line_ends;
  rest = after;
  return true;
}

bool Grid::ends_cell(char letter) const {
  return letter == separator_ || letter == '\n' || letter == '\r';
}

void Grid::skip_padding(std::string_view& rest) const {
  while (rest.starts_with(' ') || (rest.starts_with('\t') && separator_ != '\t')) {
    rest.remove_prefix(1);
  }
}

std::string_view Grid::cell(int64_t row, int64_t column) const {
  const Row& found = rows_[row];
  if (column >= found.length) return {};
  const size_t begin = column == 0 ? 0 : ends_[found.first_cell + column - 1];
  return {text_.data() + found.start + begin, ends_[found.first_cell + column] - begin};
}

std::vector<std::string_view> Grid::cells(int64_t row) const {
  std::vector<std::string_view> all(length(row));
  for (int64_t column = 0; column < length(row); ++column) all[column] = cell(row, column);
  return all;
}

int64_t Grid::usual_length() const {
  const int64_t end = std::min(count(), sampled_rows);
  int64_t row = 0;
  while (row < end && length(row) == 1) ++row;
  std::map<int64_t, int64_t> votes;
  int64_t usual = 1;
  for (; row < end; ++row) {
    const int64_t count = ++votes[length(row)];
    if (count >= votes[usual]) usual = length(row);
  }
  return usual;
}

char detect_separator(std::string_view text) {
  if (const std::optional<char> declared = declared_separator(text)) return *declared;
  char best = ',';
  int64_t most = 0;
  // The comma comes last and so loses a tie, because decimal commas give even rows too.
  for (const char separator : {'\t', ';', '|', ','}) {
    const int64_t even = count_even_rows(Grid(text, separator, sampled_rows));
    if (even > most) best = separator;
    most = std::max(most, even);
  }
  // Spaces separate words too, so they count only between numbers, as NumPy writes them.
  const Grid spaced(text, ' ', sampled_rows);
  const auto is_numeric = [](std::string_view cell) {
    return cell.empty() || parse_number(cell, DecimalMark::point);
  };
  const bool is_spaced = count_even_rows(spaced) > most &&
                         std::ranges::all_of(spaced.cells(spaced.count() - 1), is_numeric);
  return is_spaced ? ' ' : best;
}

}  // namespace convoy::detail
