#include "data/tables/target_column.hpp"

#include <algorithm>
#include <set>

#include "base/errors.hpp"
#include "data/layouts/names.hpp"
#include "data/tables/cell.hpp"
#include "data/tables/column_names.hpp"
#include "data/tables/column_survey.hpp"

namespace convoy::detail {
namespace {

/// Warns of labels that suggest the wrong column, or a slip of the pen.
void report_odd_labels(const Table& table, int64_t column, Warnings& warnings) {
  const CategoryCounts counts = count_categories(table, column);
  report_near_twins(table, column, counts, warnings);
  const int64_t distinct = std::ssize(counts);
  if (table.count() >= 20 && (distinct == 1 || 2 * distinct > table.count())) {
    warnings.push_back(fmt::format(
        "{}, column {}: the target has {} in {} rows; if another column is meant, name it with "
        "--target",
        table.source(), excerpt(table.names()[column]),
        distinct == 1 ? "one label" : fmt::format("{} different labels", distinct), table.count()));
  }
  if (10 * distinct > table.count()) return;
  for (int64_t row = 0; row < table.count(); ++row) {
    const std::string label = table.category(row, column);
    if (counts.at(label) > 1) continue;
    warnings.push_back(fmt::format("{}: no other row has the label {}; is it misspelt?",
                                   table.place(row, column), excerpt(label)));
    return;
  }
}

TargetKind kind_of_target(const Table& table, int64_t column, const ReadOptions& options) {
  const auto is_this = [&](const std::string& name) { return find_column(table, name) == column; };
  const bool is_categorical = options.targets == TargetKind::any && options.format == nullptr &&
                              std::ranges::any_of(options.columns.categorical, is_this);
  return is_categorical ? TargetKind::labels : options.targets;
}

/// As sections and versions are: a few, of which two are one number.
std::optional<std::string> doubt_about_numbers(const Table& table, int64_t column,
                                               const std::vector<double>& values) {
  constexpr size_t few = 50;
  if (std::set(values.begin(), values.end()).size() > std::min(few, values.size() / 2))
    return std::nullopt;
  std::map<std::string, std::string> spellings;
  for (const auto& [label, count] : count_categories(table, column)) {
    const auto [other, is_new] = spellings.emplace(value_key(label).value_or(label), label);
    if (is_new) continue;
    return fmt::format(
        "{}, column {}: {} and {} are two labels or one number; give --task classify or --task "
        "regress",
        table.source(), excerpt(table.names()[column]), other->second, label);
  }
  return std::nullopt;
}

Labels read_labels(const Table& table, int64_t column) {
  std::vector<std::string> texts(table.count());
  for (int64_t row = 0; row < table.count(); ++row) texts[row] = table.category(row, column);
  return Labels::from_texts(texts);
}

class TargetColumn {
 public:
  TargetColumn(Table table, int64_t column, const ReadOptions& options)
      : table_(std::move(table)),
        column_(column),
        kind_(kind_of_target(table_, column, options)),
        is_text_(kind_ != TargetKind::numbers &&
                 kind_of_column(table_, column) == ColumnKind::text) {}

  [[nodiscard]] std::optional<std::string> fault(int64_t row) const;
  void read(const std::vector<int64_t>& rows, Samples& samples) const;

 private:
  Table table_;
  int64_t column_;
  TargetKind kind_;
  bool is_text_;
};

std::optional<std::string> TargetColumn::fault(int64_t row) const {
  if (table_.number(row, column_)) return std::nullopt;
  const std::string text = table_.text(row, column_);
  // Among words, "None" and "NA" may be labels like any other.
  if (is_text_ ? text.empty() : means_missing(text)) return "the target is missing";
  if (is_text_ || kind_ == TargetKind::labels) return std::nullopt;
  return fmt::format("the target {} is not a number{}", excerpt(text),
                     kind_ == TargetKind::any ? " (for labels, give --task classify)" : "");
}

void TargetColumn::read(const std::vector<int64_t>& rows, Samples& samples) const {
  const Table kept = table_.select(rows);
  if (!is_text_ && kind_ != TargetKind::labels) {
    std::vector<double> values(kept.count());
    for (int64_t row = 0; row < kept.count(); ++row) values[row] = *kept.number(row, column_);
    if (kind_ == TargetKind::numbers || !look_like_labels(values)) {
      if (kind_ == TargetKind::any && !samples.doubt)
        samples.doubt = doubt_about_numbers(kept, column_, values);
      samples.numbers = {{kept.names()[column_]}, std::move(values)};
      return;
    }
  }
  report_odd_labels(kept, column_, samples.warnings);
  samples.labels = read_labels(kept, column_);
}

}  // namespace

TargetReader column_reader(const Table& table, int64_t column, const ReadOptions& options) {
  const TargetColumn targets(table, column, options);
  return {{{column, std::bind_front(&TargetColumn::fault, targets)}},
          std::bind_front(&TargetColumn::read, targets)};
}

bool is_named_for_targets(const Table& table, int64_t column) {
  return has_any({name_key(table.names()[column])},
                 {"label", "labels", "target", "class", "classid", "classname", "category",
                  "outcome", "diagnosis", "dx", "choice"});
}

}  // namespace convoy::detail
