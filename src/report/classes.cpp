#include "report/classes.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "report/numbers.hpp"

namespace convoy::detail {
namespace {

/// The most that fit across the page with a count in each cell.
constexpr int64_t kMostMatrixClasses = 21;
constexpr size_t kShortListRows = 15;
/// Longer names stand upright over the matrix.
constexpr size_t kLongestLevelName = 5;

/// A share of nothing is a dash, not zero.
Html share_cell(double share, bool is_defined = true) {
  if (!is_defined) return Html("<td>–</td>");
  return Html("<td>{0:.1f}%<span class='bar' style='--share:{0:.0f}%'></span></td>", 100 * share);
}

Html iou_cell(double iou, bool is_defined) {
  if (!is_defined) return Html("<td>–</td>");
  return Html("<td>{:.4f}<span class='bar' style='--share:{:.0f}%'></span></td>", iou, 100 * iou);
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
  enum class Counted : uint8_t { samples, pixels };

  ClassTables(const Confusion& confusion, Counted counted)
      : confusion_(confusion), counts_pixels_(counted == Counted::pixels) {}

  [[nodiscard]] Html sections() const {
    if (confusion_.size() == 0) return {};
    if (confusion_.size() <= kMostMatrixClasses) {
      return abreast(matrix(all_labels()), section("Classes", "", scores_table(all_labels())));
    }
    const std::vector<Mixup> mixups = commonest_mixups(confusion_);
    Html sections = matrix(labels_in(mixups));
    sections += abreast(confused_pairs(mixups), weakest_classes());
    return sections;
  }

 private:
  [[nodiscard]] Html matrix(const std::vector<int64_t>& labels) const {
    if (labels.empty()) return {};
    const bool has_long_names = std::ranges::any_of(labels, [&](int64_t label) {
      return confusion_.classes()[label].size() > kLongestLevelName;
    });
    Html head;
    Html rows;
    for (const int64_t truth : labels) {
      head.add("<th scope='col'>{}</th>", name_of(truth));
      rows.add("<tr><th scope='row'>{}</th>", name_of(truth));
      for (const int64_t guess : labels) rows += matrix_cell(truth, guess);
      rows.add("</tr>\n");
    }
    std::string note = "Rows are true classes, and columns are predictions.";
    if (std::ssize(labels) < confusion_.size()) {
      note += fmt::format(" Of {} classes, these {} are in the most confused pairs.",
                          with_commas(confusion_.size()), labels.size());
    }
    return section("Confusion matrix", note,
                   Html("<div class='scroll'><table class='matrix' style='--classes:{}'>"
                        "<tr class='{}'><td></td>{}</tr>\n{}</table></div>",
                        labels.size(), has_long_names ? "upright" : "level", head, rows));
  }

  // Shaded by the root of its share of the row, so that rare mistakes still show.
  [[nodiscard]] Html matrix_cell(int64_t truth, int64_t guess) const {
    const int64_t count = confusion_.count(truth, guess);
    if (count == 0) return Html("<td class='none'>0</td>");
    const double share = share_of_row(truth, guess);
    return Html("<td class='{}' style='--shade:{:.2f}' title='{} → {}: {} ({:.1f}%)'>{}</td>",
                truth == guess ? "right" : "wrong", std::sqrt(share), confusion_.classes()[truth],
                confusion_.classes()[guess], with_commas(count), 100 * share, abbreviated(count));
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
      if (confusion_.labelled(label) == 0) continue;
      ranked.emplace_back(counts_pixels_ ? confusion_.iou(label) : confusion_.recall(label), label);
    }
    std::ranges::sort(ranked);
    ranked.resize(std::min(ranked.size(), kShortListRows));
    std::vector<int64_t> weakest;
    weakest.reserve(ranked.size());
    for (const auto& [score, label] : ranked) weakest.push_back(label);

    return section(
        counts_pixels_ ? "Classes with the lowest IoU" : "Classes with the lowest recall", "",
        Html("{}<details><summary>All {} classes</summary>{}</details>", scores_table(weakest),
             with_commas(confusion_.size()), scores_table(all_labels())));
  }

  [[nodiscard]] Html scores_table(const std::vector<int64_t>& labels) const {
    Html rows;
    for (const int64_t label : labels) {
      const int64_t labelled = confusion_.labelled(label);
      const int64_t predicted = confusion_.predicted(label);
      rows.add("<tr><th>{}</th><td>{}</td>{}{}{}</tr>\n", name_of(label), with_commas(labelled),
               share_cell(confusion_.precision(label), predicted > 0),
               share_cell(confusion_.recall(label), labelled > 0),
               counts_pixels_ ? iou_cell(confusion_.iou(label), labelled + predicted > 0) : Html());
    }
    return Html(
        "<div class='scroll'><table class='list'><thead><tr><th>Class</th><td>{}</td>"
        "<td>Precision</td><td>Recall</td>{}</tr></thead>\n{}</table></div>",
        count_heading(), counts_pixels_ ? Html("<td>IoU</td>") : Html(), rows);
  }

  [[nodiscard]] std::vector<int64_t> all_labels() const {
    std::vector<int64_t> labels(confusion_.size());
    std::iota(labels.begin(), labels.end(), 0);
    return labels;
  }
  [[nodiscard]] double share_of_row(int64_t truth, int64_t guess) const {
    return static_cast<double>(confusion_.count(truth, guess)) / confusion_.labelled(truth);
  }
  [[nodiscard]] Html name_of(int64_t label) const {
    return clipped_name(confusion_.classes()[label]);
  }
  [[nodiscard]] std::string_view count_heading() const {
    return counts_pixels_ ? "Pixels" : "Samples";
  }

  const Confusion& confusion_;
  bool counts_pixels_;
};

}  // namespace

Html class_sections(const ClassScores& scores) {
  return ClassTables(scores.confusion, ClassTables::Counted::samples).sections();
}

Html class_sections(const MaskScores& scores) {
  return ClassTables(scores.confusion, ClassTables::Counted::pixels).sections();
}

}  // namespace convoy::detail
