#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/errors.hpp"
#include "base/files.hpp"
#include "convoy/tensor.hpp"
#include "data/tables/cell.hpp"

namespace convoy::detail {

/// What the user has said of how text files are written.
struct TextChoices {
  std::optional<std::string> encoding;
  std::optional<DecimalMark> decimal;
};

/// How the numbers of one column are written.
struct Notation {
  enum class Basis : uint8_t {
    none,     ///< Nothing shows the mark, so it is only the usual one.
    custom,   ///< Only the separator speaks for it.
    file,     ///< Other columns show it.
    settled,  ///< The column itself shows it, or the user or a model has said.
  };
  DecimalMark mark = DecimalMark::point;
  Basis basis = Basis::none;
  /// The origin of a row whose number, such as "1,234", depends on the mark.
  std::optional<int64_t> ambiguous_row;
  /// The same, where that reading is an unusual one that no other number confirms.
  std::optional<int64_t> doubtful_row;
  /// Whether any cell holds something else than a number.
  bool has_words = false;
};

/// What a model knows of the table that it learnt from, which helps to find the header of another.
struct TableHints {
  /// Its header, or nothing if it had none.
  std::vector<std::string> names;
  /// Its length of row; 0 if there is no model.
  int64_t width = 0;
  /// Texts that its cells held.
  std::set<std::string, std::less<>> values;
  /// Whether its only input had decimal commas, which a file of that column alone need not quote.
  bool has_lone_decimal_comma = false;
};

/// Rows of cells under named columns, as they were written. Copies are cheap.
class CONVOY_EXPORT Table {
 public:
  Table() = default;
  /// From f32 or f64 [N, F] on the CPU, in which NaN is an empty cell. It has no header.
  Table(std::string source, const Tensor& numbers);

  [[nodiscard]] int64_t count() const;
  [[nodiscard]] bool empty() const { return count() == 0; }
  /// The columns' names. Without a header they are "1", "2" and so on.
  [[nodiscard]] const std::vector<std::string>& names() const;
  [[nodiscard]] Table select(const std::vector<int64_t>& rows) const;
  /// A CRC-32 of its cells, whatever the file's dialect.
  [[nodiscard]] uint32_t fingerprint() const;

  /// The name of its file or array.
  [[nodiscard]] const std::string& source() const;
  [[nodiscard]] bool is_array() const;
  [[nodiscard]] bool has_header() const;
  [[nodiscard]] int64_t width() const { return std::ssize(names()); }
  /// What reading it has assumed or left out.
  [[nodiscard]] const Warnings& warnings() const;

  [[nodiscard]] std::string text(int64_t row, int64_t column) const;
  /// The text, composed. In a column of numbers alone, "2", "2.0" and "2,00" have one spelling.
  [[nodiscard]] std::string category(int64_t row, int64_t column) const;
  /// Nothing for a cell that is missing or holds anything but a number.
  [[nodiscard]] std::optional<double> number(int64_t row, int64_t column) const;

  /// Only for a file.
  [[nodiscard]] const Notation& notation(int64_t column) const { return (*notations_)[column]; }
  /// The same cells, with a notation for each column.
  [[nodiscard]] Table with_notations(std::vector<Notation> notations) const;

  /// The column by which its rows were chosen as one part of the data, if they were.
  [[nodiscard]] std::optional<int64_t> part_column() const { return part_column_; }
  [[nodiscard]] Table select_by(int64_t part_column, const std::vector<int64_t>& rows) const;

  /// The row's place among all those of its source, which `select` does not change.
  [[nodiscard]] int64_t origin(int64_t row) const { return (*rows_)[row]; }
  /// "FILE:LINE", or "ARRAY[INDEX]".
  [[nodiscard]] std::string place(int64_t row) const;
  /// For a message: "FILE, line 3, column 'age'".
  [[nodiscard]] std::string place(int64_t row, int64_t column) const;

 private:
  struct Contents;
  explicit Table(std::shared_ptr<const Contents> contents, int64_t count);
  [[nodiscard]] const Contents& contents() const;
  friend Table read_table(const Path& path, const TableHints& hints,
                          const std::optional<std::string>& encoding);
  friend Table table_of_rows(std::string source, const std::vector<std::string>& names,
                             const std::vector<std::vector<std::string>>& lines);

  std::shared_ptr<const Contents> contents_;
  std::shared_ptr<const std::vector<int64_t>> rows_;
  std::shared_ptr<const std::vector<Notation>> notations_;
  std::optional<int64_t> part_column_;
};

/// From the cells of each line of a file, of which a blank one has none. Without names, it has no
/// header.
Table table_of_rows(std::string source, const std::vector<std::string>& names,
                    const std::vector<std::vector<std::string>>& lines);
Table read_json_lines(const Path& path, const std::optional<std::string>& encoding);

/// Reads CSV or TSV. The table has at least one row.
Table read_table(const Path& path, const TableHints& hints = {},
                 const std::optional<std::string>& encoding = {});

}  // namespace convoy::detail
