#include "tasks/anomaly_scorer.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/errors.hpp"

namespace convoy::detail {
namespace {

/// A float's first bits keep its order.
constexpr int dropped_bits = 13;
constexpr size_t distance_bins = size_t{1} << (32 - dropped_bits);

double total_of(const std::vector<double>& values) {
  return std::reduce(values.begin(), values.end());
}

/// How often a defective picture scores more than a good one, with ties as half. `good` ascends.
double auroc_of(const std::vector<double>& good, const std::vector<double>& defective) {
  double wins = 0;
  for (const double score : defective) {
    const auto [first, end] = std::ranges::equal_range(good, score);
    wins += static_cast<double>(first - good.begin()) + static_cast<double>(end - first) / 2;
  }
  return wins / static_cast<double>(good.size() * defective.size());
}

/// The same from their counts in ascending bins.
double auroc_of_counts(const std::vector<double>& good, const std::vector<double>& defective) {
  double wins = 0, below = 0;
  for (size_t bin = 0; bin < good.size(); ++bin) {
    wins += defective[bin] * (below + good[bin] / 2);
    below += good[bin];
  }
  return wins / (below * total_of(defective));
}

}  // namespace

Tensor distance_map(const Model& model, std::span<const float> raw) {
  const Shape shape = model.task->output_shape(model);
  Tensor map = blank_picture(DType::f32, 1, {shape[1], shape[2]});
  std::ranges::copy(raw.first(map.size()), levels_of<float>(map).begin());
  return map;
}

AnomalyScorer::AnomalyScorer(const Model& model, Device device, Examples* examples)
    : model_(&model), examples_(examples), predictor_(model, device), explainer_(model, device) {}

void AnomalyScorer::add(const Samples& all, const Communicator& ranks) {
  for (const std::string& name : all.labels.names) scores_[name];
  if (!all.paired.empty()) {
    for (std::vector<double>& counts : pixels_) counts.resize(distance_bins);
  }
  const Samples samples = all.select(Share::of(all.count(), ranks).indices());
  const auto count = [&](int64_t i, const RowOutputs& row) {
    const std::string& label = samples.labels.names[samples.labels.indices[i]];
    const double score = scores_[label].emplace_back(row.answer[0]);
    if (!samples.paired.empty()) add_pixels(samples.paired.read(i), row.raw);
    const bool is_good = label == good_label;
    if (!examples_ || is_good != (score > model_->thresholds[0])) return;
    (is_good ? false_alarms_ : misses_).offer(is_good ? score : -score, [&] {
      return mistake_of(*model_, samples, i, label,
                        fmt::format("{} ({:.4g})", is_good ? "anomalous" : "good", score),
                        &explainer_, &row);
    });
  };
  Warnings unheard;
  predictor_.run(samples, count, unheard);
}

// In the frame's pixels. Masks have defects of 1, of 255, or with soft edges.
void AnomalyScorer::add_pixels(const Picture& mask, std::span<const float> raw) {
  const Preprocessing& input = model_->preprocessing;
  const Tensor levels = with_channels(with_depth(mask.pixels, DType::f32), 1).clone();
  const std::span<float> marks = levels_of<float>(levels);
  const float half = std::ranges::max(marks) / 2;
  for (float& mark : marks) mark = mark > half ? 1 : 0;
  const Tensor truths =
      fit_to_frame(levels, input.size, *input.fit, FrameFilter::bilinear, input.crop_fraction);
  const Tensor distances = fit_to_frame(distance_map(*model_, raw), input.size, Fit::stretch);
  for (const float* truth = levels_of<float>(truths).data();
       const float distance : levels_of<float>(distances))
    ++pixels_.at(*truth++ > 0.5F ? 1 : 0)[std::bit_cast<uint32_t>(distance) >> dropped_bits];
}

void AnomalyScorer::pool(const Communicator& ranks) {
  for (auto& [label, scores] : scores_) pool_lists(ranks, "scores", scores);
  for (std::vector<double>& counts : pixels_) pool_values(ranks, counts);
}

Evaluation AnomalyScorer::finish() {
  if (examples_) {
    examples_->misses = misses_.list();
    examples_->false_alarms = false_alarms_.list();
  }
  const double threshold = model_->thresholds[0];
  const auto flagged_of = [&](const std::vector<double>& scores) {
    return static_cast<double>(
               std::ranges::count_if(scores, [&](double x) { return x > threshold; })) /
           static_cast<double>(scores.size());
  };
  std::vector<double> good = scores_[std::string(good_label)], defective;
  std::ranges::sort(good);
  Evaluation result{.classes = {.columns = {{"auroc", "AUROC", proportion},
                                            {"flagged", "Flagged", rough_percent}},
                                .ranking_name = "AUROC",
                                .noun = "Kind",
                                .plural = "Kinds"}};
  for (const auto& [label, scores] : scores_) {
    if (scores.empty()) continue;
    const bool is_defect = label != good_label;
    if (is_defect) defective.insert(defective.end(), scores.begin(), scores.end());
    result.classes.names.push_back(label);
    result.classes.add_row(
        std::ssize(scores),
        {{is_defect && !good.empty(), auroc_of(good, scores)}, {true, flagged_of(scores)}});
  }
  result.samples = std::ssize(good) + std::ssize(defective);
  result.loss = (total_of(good) + total_of(defective)) / static_cast<double>(result.samples);

  std::vector<Metric> metrics;
  std::vector<std::string> words;
  if (!good.empty() && !defective.empty()) {
    metrics.push_back({"auroc", "AUROC", auroc_of(good, defective), proportion});
    words.push_back(fmt::format("AUROC {:.4f}", metrics.back().value));
  }
  if (!good.empty()) {
    metrics.push_back({"false_alarms", "Good pictures flagged", flagged_of(good), percent});
    words.push_back(fmt::format("{:.1f}% of the good flagged", 100 * metrics.back().value));
  }
  if (!defective.empty()) {
    metrics.push_back({"recall", "Defects flagged", flagged_of(defective), percent});
    words.push_back(fmt::format("{:.1f}% of the defective flagged", 100 * metrics.back().value));
  }
  if (total_of(pixels_[0]) > 0 && total_of(pixels_[1]) > 0) {
    metrics.push_back(
        {"pixel_auroc", "Pixel AUROC", auroc_of_counts(pixels_[0], pixels_[1]), proportion});
    words.push_back(fmt::format("pixel AUROC {:.4f}", metrics.back().value));
  }
  metrics.push_back({"threshold", "Threshold", threshold});
  words.push_back(fmt::format("threshold {:.4g}", threshold));
  result.metric = metrics.front();
  result.baseline = {{}, "guessing", 0.5, result.metric.unit};
  result.is_lower_better = defective.empty();
  result.others.assign(metrics.begin() + 1, metrics.end());
  result.headline = words.front();
  result.remarks = fmt::to_string(fmt::join(words.begin() + 1, words.end(), ", "));
  return result;
}

}  // namespace convoy::detail
