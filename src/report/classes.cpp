#include "report/sections.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "base/text.hpp"
#include "report/html.hpp"

namespace convoy::detail {
namespace {

/// The most that fit across the page with a count in each cell.
constexpr int64_t kMostMatrixClasses = 21;
constexpr size_t kShortListRows = 15;
/// Longer names stand upright over the matrix.
constexpr size_t kLongestLevelName = 5;

/// A share of nothing is a dash, not zero.
Html share_cell(std::optional<double> share, const Unit& unit = rough_percent) {
  if (!share) return Html("<td>–</td>");
  return Html("<td>{}<span class='bar' style='--share:{:.0f}%'></span></td>", in_unit(*share, unit),
              100 * *share);
}

using Mixup = Confusion::Entry;

std::vector<Mixup> commonest_mixups(const Confusion& confusion) {
  std::vector<Mixup> mixups = confusion.mixups();
  std::ranges::sort(mixups, {}, [](const Mixup& mixup) {
    return std::tuple(-mixup.count, mixup.truth, mixup.guess);
  });
  mixups.resize(std::min(mixups.size(), kShortListRows));
  return mixups;
}

/// As many as fit a matrix, in order of appearance, which keeps a pair close to the diagonal.
std::vector<int64_t> labels_in(const std::vector<Mixup>& mixups) {
  std::vector<int64_t> labels;
  for (const Mixup& mixup : mixups) {
    if (std::ssize(labels) + 2 > kMostMatrixClasses) break;
    for (const int64_t label : {mixup.truth, mixup.guess}) {
      if (std::ranges::find(labels, label) == labels.end()) labels.push_back(label);
    }
  }
  return labels;
}

class ClassTables {
 public:
  explicit ClassTables(const Evaluation& evaluation)
      : table_(evaluation.classes),
        confusion_(evaluation.confusion),
        counts_pixels_(evaluation.counts_pixels) {}

  [[nodiscard]] Html sections() const {
    if (table_.names.empty()) return {};
    if (std::ssize(table_.names) <= kMostMatrixClasses) {
      return abreast(matrix(all_labels()), section(table_.plural, "", scores_table(all_labels())));
    }
    const std::vector<Mixup> mixups =
        confusion_ ? commonest_mixups(*confusion_) : std::vector<Mixup>();
    Html sections = matrix(labels_in(mixups));
    sections += abreast(confused_pairs(mixups), weakest_classes());
    return sections;
  }

 private:
  [[nodiscard]] Html matrix(const std::vector<int64_t>& labels) const {
    if (labels.empty() || !confusion_) return {};
    const bool has_long_names = std::ranges::any_of(
        labels, [&](int64_t label) { return table_.names[label].size() > kLongestLevelName; });
    Html head;
    Html rows;
    for (const int64_t truth : labels) {
      head.add("<th scope='col'>{}</th>", name_of(truth));
      rows.add("<tr><th scope='row'>{}</th>", name_of(truth));
      for (const int64_t guess : labels) rows += matrix_cell(truth, guess);
      rows.add("</tr>\n");
    }
    std::string note = "Rows are true classes, and columns are predictions.";
    if (std::ssize(labels) < std::ssize(table_.names)) {
      note += fmt::format(" Of {} classes, these {} are in the most confused pairs.",
                          with_commas(std::ssize(table_.names)), labels.size());
    }
    return section("Confusion matrix", note,
                   Html("<div class='scroll'><table class='matrix' style='--classes:{}'>"
                        "<tr class='{}'><td></td>{}</tr>\n{}</table></div>",
                        labels.size(), has_long_names ? "upright" : "level", head, rows));
  }

  // Shaded by the root of its share of the row, so that rare mistakes still show.
  [[nodiscard]] Html matrix_cell(int64_t truth, int64_t guess) const {
    const int64_t count = confusion_->count(truth, guess);
    if (count == 0) return Html("<td class='none'>0</td>");
    const double share = share_of_row(truth, guess);
    return Html("<td class='{}' style='--shade:{:.2f}' title='{} → {}: {} ({:.1f}%)'>{}</td>",
                truth == guess ? "right" : "wrong", std::sqrt(share), table_.names[truth],
                table_.names[guess], with_commas(count), 100 * share, abbreviated(count));
  }

  [[nodiscard]] Html confused_pairs(const std::vector<Mixup>& mixups) const {
    if (mixups.empty()) return {};
    Html rows;
    for (const auto& [count, truth, guess] : mixups) {
      rows.add("<tr><th>{}</th><th>{}</th><td>{}</td>{}</tr>\n", name_of(truth), name_of(guess),
               with_commas(count), share_cell(share_of_row(truth, guess)));
    }
    return section("Most confused pairs", "",
                   Html("<div class='scroll'><table class='list'><thead><tr><th>True class</th>"
                        "<th>Taken for</th><td>{}</td><td>Of the class</td></tr></thead>\n{}"
                        "</table></div>",
                        count_heading(), rows));
  }

  [[nodiscard]] Html weakest_classes() const {
    std::vector<std::pair<double, int64_t>> ranked;
    for (const int64_t label : all_labels()) {
      if (table_.counts[label] > 0)
        ranked.emplace_back(*table_.columns[table_.ranking].values[label], label);
    }
    std::ranges::sort(ranked);
    ranked.resize(std::min(ranked.size(), kShortListRows));
    std::vector<int64_t> weakest;
    weakest.reserve(ranked.size());
    for (const auto& [score, label] : ranked) weakest.push_back(label);

    return section(fmt::format("{} with the lowest {}", table_.plural, table_.ranking_name), "",
                   Html("{}<details><summary>All {} {}</summary>{}</details>",
                        scores_table(weakest), with_commas(std::ssize(table_.names)),
                        lower_case(table_.plural), scores_table(all_labels())));
  }

  [[nodiscard]] Html scores_table(const std::vector<int64_t>& labels) const {
    Html head;
    for (const ClassTable::Column& column : table_.columns) head.add("<td>{}</td>", column.label);
    Html rows;
    for (const int64_t label : labels) {
      rows.add("<tr><th>{}</th><td>{}</td>", name_of(label), with_commas(table_.counts[label]));
      for (const ClassTable::Column& column : table_.columns)
        rows += share_cell(column.values[label], column.unit);
      rows.add("</tr>\n");
    }
    return Html(
        "<div class='scroll'><table class='list'><thead><tr><th>{}</th><td>{}</td>{}</tr>"
        "</thead>\n{}</table></div>",
        table_.noun, count_heading(), head, rows);
  }

  [[nodiscard]] std::vector<int64_t> all_labels() const {
    std::vector<int64_t> labels(std::ssize(table_.names));
    std::iota(labels.begin(), labels.end(), 0);
    return labels;
  }
  [[nodiscard]] double share_of_row(int64_t truth, int64_t guess) const {
    return static_cast<double>(confusion_->count(truth, guess)) / confusion_->labelled(truth);
  }
  [[nodiscard]] Html name_of(int64_t label) const { return clipped_name(table_.names[label]); }
  [[nodiscard]] std::string_view count_heading() const {
    return counts_pixels_ ? "Pixels" : "Samples";
  }

  const ClassTable& table_;
  const std::optional<Confusion>& confusion_;
  bool counts_pixels_;
};

}  // namespace

Html class_sections(const Evaluation& evaluation) { return ClassTables(evaluation).sections(); }

}  // namespace convoy::detail
