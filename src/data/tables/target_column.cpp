#include "data/tables/target_column.hpp"

#include "data/tables/cell.hpp"
#include "data/tables/column_survey.hpp"
#include "graph/errors.hpp"

namespace convoy::detail {
namespace {

Labels read_labels(const Table& table, int64_t column, Warnings& warnings) {
  const CategoryCounts counts = count_categories(table, column);
  report_near_twins(table, column, counts, warnings);
  if (counts.size() > 20 && 2 * std::ssize(counts) > table.count()) {
    warnings.push_back(fmt::format(
        "{}, column {}: the target has {} different labels in {} rows; if another column is meant, "
        "name it with --target",
        table.source(), excerpt(table.names()[column]), counts.size(), table.count()));
  }
  std::vector<std::string> texts(table.count());
  for (int64_t row = 0; row < table.count(); ++row) texts[row] = table.category(row, column);
  return Labels::from_texts(texts);
}

}  // namespace

TargetColumn::TargetColumn(Table table, int64_t column, TargetKind kind)
    : table_(std::move(table)),
      column_(column),
      kind_(kind),
      is_text_(kind != TargetKind::numbers && kind_of_column(table_, column) == ColumnKind::text) {}

std::optional<std::string> TargetColumn::fault(int64_t row) const {
  if (table_.number(row, column_)) return std::nullopt;
  const std::string text = table_.text(row, column_);
  // Among words, "None" and "NA" may be labels like any other.
  if (is_text_ ? text.empty() : means_missing(text)) return "the target is missing";
  if (is_text_ || kind_ == TargetKind::labels) return std::nullopt;
  return fmt::format("the target {} is not a number{}", excerpt(text),
                     kind_ == TargetKind::detect ? " (for labels, give --task classify)" : "");
}

void TargetColumn::read(const std::vector<int64_t>& rows, Samples& samples) const {
  const Table kept = table_.select(rows);
  if (!is_text_ && kind_ != TargetKind::labels) {
    std::vector<double> values(kept.count());
    for (int64_t row = 0; row < kept.count(); ++row) values[row] = *kept.number(row, column_);
    if (kind_ == TargetKind::numbers || !look_like_labels(values)) {
      samples.numbers = {{kept.names()[column_]}, std::move(values)};
      return;
    }
  }
  samples.labels = read_labels(kept, column_, samples.warnings);
}

}  // namespace convoy::detail
