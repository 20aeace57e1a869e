#include "data/tables/table.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/checksum.hpp"
#include "base/errors.hpp"
#include "base/text.hpp"
#include "data/tables/decimal_marks.hpp"
#include "data/tables/text_file.hpp"
#include "graph/tensor_type.hpp"

namespace convoy::detail {
namespace {

/// With decimal commas, and perhaps a header.
bool is_one_column_of_numbers(std::string_view text) {
  const Grid grid(text, ';', sampled_rows);
  for (int64_t row = 0; row < grid.count(); ++row) {
    const std::string_view cell = grid.cell(row, 0);
    const bool is_name = row == 0 && cell.find_first_of(",\t|") == std::string_view::npos;
    if (!is_name && !parse_number(cell, DecimalMark::comma)) return false;
  }
  return true;
}

std::string quoted_cell(std::string_view text) {
  std::string cell = "\"";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return cell + "\"";
}

}  // namespace

struct Table::Contents {
  std::string source;
  TableLayout layout;
  Warnings warnings;

  /// A file has this.
  Grid grid;
  /// An array has one of these two, row by row.
  std::vector<float> floats;
  std::vector<double> doubles;

  [[nodiscard]] std::string_view cell(int64_t origin, int64_t column) const {
    return grid.cell(layout.rows[origin], layout.first_column + column);
  }
  [[nodiscard]] double element(int64_t origin, int64_t column) const {
    const size_t index = origin * layout.names.size() + column;
    return doubles.empty() ? floats[index] : doubles[index];
  }
  [[nodiscard]] int64_t line(int64_t origin) const { return grid.line(layout.rows[origin]); }
};

Table::Table(std::shared_ptr<const Contents> contents, int64_t count)
    : contents_(std::move(contents)) {
  std::vector<int64_t> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  rows_ = std::make_shared<std::vector<int64_t>>(std::move(rows));
}

Table::Table(std::string source, const Tensor& numbers) {
  if (numbers.rank() != 2 || numbers.dim(1) == 0) {
    fail<ShapeError>("{}: a table has rows and columns, but this array's shape is [{}]", source,
                     fmt::join(numbers.shape(), ", "));
  }
  const auto array = std::make_shared<Contents>(Contents{.source = std::move(source)});
  for (int64_t i = 1; i <= numbers.dim(1); ++i) array->layout.names.push_back(std::to_string(i));
  if (numbers.dtype() == DType::f32) {
    array->floats = numbers.to_values<float>();
  } else {
    array->doubles = numbers.to_values<double>();
  }
  *this = Table(array, numbers.dim(0));
}

const Table::Contents& Table::contents() const {
  static const Contents none;
  return contents_ ? *contents_ : none;
}

int64_t Table::count() const { return rows_ ? std::ssize(*rows_) : 0; }
const std::vector<std::string>& Table::names() const { return contents().layout.names; }
const std::string& Table::source() const { return contents().source; }
bool Table::is_array() const { return !notations_; }
bool Table::has_header() const { return contents().layout.has_header; }
const Warnings& Table::warnings() const { return contents().warnings; }

Table Table::select(const std::vector<int64_t>& rows) const {
  if (empty()) return *this;
  std::vector<int64_t> origins;
  origins.reserve(rows.size());
  for (const int64_t row : rows) origins.push_back(origin(row));
  Table chosen = *this;
  chosen.rows_ = std::make_shared<std::vector<int64_t>>(std::move(origins));
  return chosen;
}

Table Table::select_by(int64_t part_column, const std::vector<int64_t>& rows) const {
  Table chosen = select(rows);
  chosen.part_column_ = part_column;
  return chosen;
}

uint32_t Table::fingerprint() const {
  uint32_t crc = 0;
  std::string bytes;
  for (int64_t row = 0; row < count(); ++row) {
    bytes.clear();
    for (int64_t column = 0; column < width(); ++column) {
      if (const std::optional<double> value = number(row, column)) {
        bytes.append(reinterpret_cast<const char*>(&*value), sizeof(double));
      } else {
        bytes += text(row, column) + '\0';
      }
    }
    bytes += '\n';
    crc = extend_checksum(crc, bytes);
  }
  return crc;
}

std::string Table::text(int64_t row, int64_t column) const {
  if (!is_array()) return std::string(contents_->cell(origin(row), column));
  const double value = contents_->element(origin(row), column);
  if (std::isnan(value)) return "";
  return contents_->doubles.empty() ? fmt::to_string(static_cast<float>(value))
                                    : fmt::to_string(value);
}

std::string Table::category(int64_t row, int64_t column) const {
  std::string written = text(row, column);
  // Codes such as "007", "1E3" and "5%" keep their spelling, and so do 1.1 and 1.10.
  if (is_array() || notation(column).has_words ||
      written.find_first_of(".,") == std::string::npos ||
      written.find_first_not_of("0123456789.,+-eE") != std::string::npos) {
    return composed(written);
  }
  const std::optional<double> value = number(row, column);
  if (value && *value == std::round(*value)) return fmt::to_string(*value);
  if (written.find('.') == std::string::npos) std::ranges::replace(written, ',', '.');
  return written;
}

Table Table::with_notations(std::vector<Notation> notations) const {
  Table changed = *this;
  changed.notations_ = std::make_shared<std::vector<Notation>>(std::move(notations));
  return changed;
}

std::optional<double> Table::number(int64_t row, int64_t column) const {
  if (!is_array()) return parse_number(contents_->cell(origin(row), column), notation(column).mark);
  const double value = contents_->element(origin(row), column);
  return std::abs(value) <= std::numeric_limits<float>::max() ? std::optional(value) : std::nullopt;
}

std::string Table::place(int64_t row) const {
  return is_array() ? fmt::format("{}[{}]", source(), origin(row))
                    : fmt::format("{}:{}", source(), contents_->line(origin(row)));
}

std::string Table::place(int64_t row, int64_t column) const {
  const std::string of_row =
      is_array() ? place(row) : fmt::format("{}, line {}", source(), contents_->line(origin(row)));
  return fmt::format("{}, column {}", of_row, excerpt(names()[column]));
}

Table table_of_rows(std::string source, const std::vector<std::string>& names,
                    const std::vector<std::vector<std::string>>& lines) {
  size_t width = names.size();
  for (const std::vector<std::string>& cells : lines) width = std::max(width, cells.size());
  std::string text;
  for (const std::vector<std::string>& cells : lines) {
    for (size_t column = 0; column < width && !cells.empty(); ++column)
      text += (column > 0 ? "\t" : "") + quoted_cell(column < cells.size() ? cells[column] : "");
    text += '\n';
  }
  const auto read = std::make_shared<Table::Contents>(Table::Contents{.source = std::move(source)});
  read->grid = Grid(text, '\t');
  if (read->grid.count() == 0) fail("{} is empty", read->source);
  TableLayout& layout = read->layout;
  layout.has_header = !names.empty();
  layout.names = names;
  while (layout.names.size() < width)
    layout.names.push_back(std::to_string(layout.names.size() + 1));
  layout.rows.resize(read->grid.count());
  std::iota(layout.rows.begin(), layout.rows.end(), 0);
  return Table(read, read->grid.count()).with_notations(find_notations(read->grid, layout));
}

Table read_table(const Path& path, const TableHints& hints,
                 const std::optional<std::string>& encoding) {
  const auto read = std::make_shared<Table::Contents>(Table::Contents{.source = path.string()});
  const std::string text = read_text_file(path, encoding);
  read->grid = Grid(text, hints.has_lone_decimal_comma && is_one_column_of_numbers(text)
                              ? ';'
                              : detect_separator(text));
  read->layout = find_layout(read->grid, read->source, hints, read->warnings);
  return Table(read, std::ssize(read->layout.rows))
      .with_notations(find_notations(read->grid, read->layout));
}

}  // namespace convoy::detail
