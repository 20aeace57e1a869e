#include "tasks/metrics/evaluation.hpp"

#include <nlohmann/json.hpp>

#include "base/errors.hpp"

namespace convoy::detail {
namespace {

constexpr std::string_view largest_class = "always the largest class";

/// With each class's precision and recall.
Evaluation counted_by_class(const Confusion& confusion) {
  ClassTable table{
      .names = confusion.classes(),
      .columns = {{"precision", "Precision", rough_percent}, {"recall", "Recall", rough_percent}},
      .ranking = 1,
      .ranking_name = "recall"};
  const auto of_some = [](int64_t count, double value) {
    return count > 0 ? std::optional(value) : std::nullopt;
  };
  for (int64_t label = 0; label < confusion.size(); ++label) {
    table.counts.push_back(confusion.labelled(label));
    table.columns[0].values.push_back(
        of_some(confusion.predicted(label), confusion.precision(label)));
    table.columns[1].values.push_back(of_some(confusion.labelled(label), confusion.recall(label)));
  }
  return {.classes = std::move(table), .confusion = confusion};
}

}  // namespace

void ClassTable::add_row(int64_t count, std::initializer_list<std::pair<bool, double>> cells) {
  counts.push_back(count);
  for (auto column = columns.begin(); const auto& [is_defined, value] : cells)
    column++->values.push_back(is_defined ? std::optional(value) : std::nullopt);
}

std::string Evaluation::summary() const {
  return fmt::format("{} on {} ({}); {}, loss {:.4g}", headline, counted(samples, "sample"), split,
                     remarks, loss);
}

nlohmann::ordered_json Evaluation::to_json() const {
  nlohmann::ordered_json json{{"task", task},          {"split", split},     {"samples", samples},
                              {"skipped", unreadable}, {"unknown", unknown}, {"copies", copies},
                              {"loss", loss}};
  const auto add = [&](const Metric& named) {
    if (!named.key.empty()) json[named.key] = named.value;
  };
  add(metric);
  std::ranges::for_each(others, add);
  add(baseline);
  for (size_t label = 0; label < classes.names.size(); ++label) {
    nlohmann::ordered_json row{{"name", classes.names[label]}, {"count", classes.counts[label]}};
    for (const ClassTable::Column& column : classes.columns)
      row[column.key] = column.values[label].value_or(0);
    json["classes"].push_back(std::move(row));
  }
  return json;
}

Evaluation accuracy_metrics(const Confusion& confusion) {
  const double accuracy = confusion.accuracy();
  const double balanced = confusion.balanced_accuracy();
  const double baseline = confusion.baseline_accuracy();
  Evaluation result = counted_by_class(confusion);
  result.metric = {"accuracy", "Accuracy", accuracy, percent};
  result.baseline = {"baseline_accuracy", std::string(largest_class), baseline, percent};
  result.others = {{"balanced_accuracy", "Balanced accuracy", balanced, percent}};
  result.headline = fmt::format("accuracy {:.2f}%", 100 * accuracy);
  result.remarks =
      fmt::format("balanced {:.2f}%, largest class {:.2f}%", 100 * balanced, 100 * baseline);
  return result;
}

Evaluation iou_metrics(const Confusion& confusion) {
  Evaluation result = counted_by_class(confusion);
  ClassTable& table = result.classes;
  table.ranking = table.columns.size();
  table.ranking_name = "IoU";
  ClassTable::Column& ious =
      table.columns.emplace_back(ClassTable::Column{"iou", "IoU", proportion});
  for (int64_t label = 0; label < confusion.size(); ++label) {
    const bool occurs = confusion.labelled(label) + confusion.predicted(label) > 0;
    ious.values.push_back(occurs ? std::optional(confusion.iou(label)) : std::nullopt);
  }
  // Guessing one class everywhere scores its share of the pixels, and zero for each other class.
  const int64_t present = confusion.size() - std::ranges::count(table.counts, 0);
  const double baseline = confusion.baseline_accuracy() / std::max<int64_t>(present, 1);
  result.metric = {"miou", "Mean IoU", confusion.mean_iou(), proportion};
  result.baseline = {{}, std::string(largest_class), baseline, proportion};
  result.others = {{"pixel_accuracy", "Pixel accuracy", confusion.accuracy(), percent}};
  result.counts_pixels = true;
  result.headline = fmt::format("mIoU {:.4f}", confusion.mean_iou());
  result.remarks = fmt::format("{:.2f}% of the pixels are right", 100 * confusion.accuracy());
  return result;
}

Evaluation error_metrics(double rmse, double mae, double baseline_rmse) {
  return {.metric = {"rmse", "RMSE", rmse},
          .baseline = {"baseline_rmse", "always the mean", baseline_rmse},
          .is_lower_better = true,
          .others = {{"mae", "Mean absolute error", mae}},
          .is_worse_than_guessing = rmse > baseline_rmse,
          .headline = fmt::format("RMSE {:.5g}", rmse),
          .remarks = fmt::format("guessing the mean {:.5g}, mean absolute error {:.5g}",
                                 baseline_rmse, mae)};
}

Evaluation psnr_metrics(double psnr, double baseline_psnr, const std::string& baseline) {
  constexpr Unit decibels{1, " dB", 2};
  return {.metric = {"psnr", "PSNR", psnr, decibels},
          .baseline = {"baseline_psnr", baseline, baseline_psnr, decibels},
          .others = {{{}, "Gain", psnr - baseline_psnr, {1, " dB", 2, true}}},
          .counts_pixels = true,
          .headline = fmt::format("PSNR {:.2f} dB", psnr),
          .remarks = fmt::format("{} {:.2f} dB", baseline, baseline_psnr)};
}

}  // namespace convoy::detail
