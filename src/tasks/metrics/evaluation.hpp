// How a model did on some samples, as named metrics. The log, the JSON, the report and the bindings
// carry whatever metrics a scorer gives.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string_view>

#include "convoy/tensor.hpp"
#include "tasks/metrics/confusion.hpp"

namespace convoy::detail {

/// How a metric is shown to people.
struct Unit {
  /// From the metric's value to the number that is shown.
  double scale = 1;
  std::string_view suffix = {};
  /// If negative, as many as the size of the value calls for.
  int decimals = -1;
  /// Whether a gain shows its plus sign.
  bool is_signed = false;
};
inline constexpr Unit percent{100, "%", 2}, rough_percent{100, "%", 1};
inline constexpr Unit proportion{.decimals = 4};

struct Metric {
  /// In JSON, and a literal. Without one, only the report shows the metric.
  std::string_view key;
  /// For people.
  std::string label;
  double value = 0;
  Unit unit = {};
};

/// Metrics of each class.
struct ClassTable {
  struct Column {
    std::string_view key, label;
    Unit unit;
    /// Nothing for a share of nothing.
    std::vector<std::optional<double>> values = {};
  };
  std::vector<std::string> names;
  /// Of the samples or pixels that truly have each.
  std::vector<int64_t> counts;
  std::vector<Column> columns;
  /// The column whose lowest values mark the weakest classes, and its name within a sentence.
  size_t ranking = 0;
  std::string_view ranking_name;
  /// The headings of one row, and of all.
  std::string_view noun = "Class", plural = "Classes";

  /// With each column's value, and whether that is defined.
  void add_row(int64_t count, std::initializer_list<std::pair<bool, double>> cells);
};

struct CONVOY_EXPORT Evaluation {
  std::string_view task;
  std::string split;
  int64_t samples = 0;
  double loss = 0;

  /// The task's main metric, and what that is without a model.
  Metric metric, baseline;
  bool is_lower_better = false;
  std::vector<Metric> others;
  ClassTable classes;
  std::optional<Confusion> confusion;
  /// Whether the metrics count pixels, of which even a few samples have many.
  bool counts_pixels = false;
  /// Whether the main metric is within luck of the baseline, and whether the loss is above that of
  /// the best constant answer.
  bool only_guesses = false;
  bool is_worse_than_guessing = false;
  /// The summary's words before and after "on N samples".
  std::string headline, remarks;

  /// Samples that were not scored: those that could not be read, those of unknown classes, and
  /// those that the model has trained on.
  int64_t unreadable = 0;
  int64_t unknown = 0;
  int64_t copies = 0;
  std::vector<std::string> warnings = {};

  /// One line for people.
  [[nodiscard]] std::string summary() const;
  /// Under the keys that docs/command-line.md lists.
  [[nodiscard]] nlohmann::ordered_json to_json() const;
};

// Each of these gives the metrics of one kind of answer.

Evaluation accuracy_metrics(const Confusion& confusion);
Evaluation iou_metrics(const Confusion& confusion);
Evaluation error_metrics(double rmse, double mae, double baseline_rmse);
/// `baseline` names what scores the baseline: "bicubic", "the noisy pictures".
Evaluation psnr_metrics(double psnr, double baseline_psnr, const std::string& baseline);

/// A sample, or an object in one, that the model got badly wrong.
struct Mistake {
  std::string input;
  /// u8 or u16 [1, 1 or 3, H, W]; undefined for a table's row.
  Tensor picture;
  std::string truth;
  /// With its probability, for a class.
  std::string guess;
  /// The same picture, glowing where the model looked; undefined if it cannot tell.
  Tensor looked_at = {};
};

/// Views of one sample side by side, such as its input, the model's result and the truth.
struct Comparison {
  struct View {
    std::string caption;
    /// u8 or u16 [1, 1 or 3, H, W].
    Tensor picture;
  };
  std::string input;
  std::vector<View> views;
};

/// A detector's precision at evenly spaced recalls from 0 to 1.
struct PrecisionChart {
  std::string title;
  std::vector<double> at_iou_50 = {}, at_iou_75 = {};
};

/// What an evaluation keeps for the page to show.
struct Examples {
  /// The worst first.
  std::vector<Mistake> mistakes, misses, false_alarms;
  std::vector<PrecisionChart> precision_charts;
  std::vector<Comparison> comparisons;
  /// One sample's result as the run went.
  Comparison snapshots;
  /// For a regression: some samples' true and predicted values.
  std::vector<std::pair<double, double>> points;
};

}  // namespace convoy::detail
