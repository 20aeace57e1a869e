// Delimited text, cut into cells.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace convoy::detail {

/// The rows of a text that are not blank, whatever their lengths. Cells have lost their quotes and
/// the spaces around them, and lie end to end in one string.
class Grid {
 public:
  Grid() = default;
  /// A `separator` of ' ' stands for any run of spaces.
  Grid(std::string_view text, char separator,
       int64_t most_rows = std::numeric_limits<int64_t>::max());

  [[nodiscard]] char separator() const { return separator_; }
  [[nodiscard]] int64_t count() const { return std::ssize(rows_); }
  /// How many cells the row has.
  [[nodiscard]] int64_t length(int64_t row) const { return rows_[row].length; }
  /// Empty beyond the row's end.
  [[nodiscard]] std::string_view cell(int64_t row, int64_t column) const;
  [[nodiscard]] std::vector<std::string_view> cells(int64_t row) const;
  /// The line on which the row begins, from 1.
  [[nodiscard]] int64_t line(int64_t row) const { return rows_[row].line; }

  /// The length that most of the first rows have, titles aside.
  [[nodiscard]] int64_t usual_length() const;
  /// The first line with a quote that opens a cell and does not close it.
  [[nodiscard]] std::optional<int64_t> unclosed_quote() const { return unclosed_quote_; }

 private:
  struct Row {
    size_t start;
    size_t first_cell;
    int64_t length;
    int64_t line;
  };

  /// Each takes its text off the front of `rest`.
  void take_row(std::string_view& rest);
  void take_cell(std::string_view& rest);
  bool take_quoted_cell(std::string_view& rest);

  [[nodiscard]] bool ends_cell(char letter) const;
  void skip_padding(std::string_view& rest) const;

  char separator_ = ',';
  std::string text_;
  /// Where each cell ends, from the start of its row.
  std::vector<uint32_t> ends_;
  std::vector<Row> rows_;
  int64_t next_line_ = 1;
  std::optional<int64_t> unclosed_quote_;
};

/// How many rows from the top show what a file is like.
constexpr int64_t sampled_rows = 100;

/// The one that an Excel line such as "sep=;" names, or else the one that gives the most even rows.
char detect_separator(std::string_view text);

}  // namespace convoy::detail
