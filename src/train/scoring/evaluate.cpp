#include "train/evaluate.hpp"

#include <algorithm>

#include "graph/errors.hpp"

namespace convoy::detail {
namespace {

double ratio(int64_t part, int64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

struct Selection {
  std::vector<Samples> sets;
  std::string split;
};

/// How the model's run used this very data, if it did.
std::optional<Selection> select_as_recorded(const Model& model, const DataSource& data,
                                            const std::optional<std::string>& split) {
  if (!model.hold_out || !data.has(Part::train) || split == "all" || split == "test") return {};
  const bool has_held_out = model.hold_out->fraction > 0;
  if (!has_held_out && (split || data.validation_part())) return {};
  const Samples samples = data.load(Part::train);
  if (samples.fingerprint() != model.hold_out->fingerprint) return {};
  if (!has_held_out) return Selection{{samples}, "train"};
  const HeldOut held = hold_out(samples, model.hold_out->fraction, model.hold_out->seed);
  return split == "train" ? Selection{{held.train}, "train"} : Selection{{held.validation}, "val"};
}

Selection select_samples(const Model& model, const DataSource& data,
                         std::optional<std::string> split) {
  if (std::optional<Selection> recorded = select_as_recorded(model, data, split)) return *recorded;
  if (!split) split = data.validation_part() ? to_string(*data.validation_part()) : "all";
  Selection selection{{}, *split};
  std::vector<std::string_view> present;
  for (const Part part : data.parts()) {
    if (split == "all" || split == to_string(part)) selection.sets.push_back(data.load(part));
    present.push_back(to_string(part));
  }
  if (selection.sets.empty()) {
    fail("{} has no {} part; it has {}", data.path().string(), *split, fmt::join(present, " and "));
  }
  return selection;
}

}  // namespace

Scoreboard::Scoreboard(std::vector<std::string> classes)
    : classes_(std::move(classes)), counts_(classes_.size()) {}

void Scoreboard::add(const Scores& scores, int64_t label) {
  const int64_t guess = scores.best();
  ++counts_.at(label).labelled;
  ++counts_.at(guess).predicted;
  if (guess == label) ++counts_[label].right;
  loss_sum_ += scores.log_sum_exp() - scores.logits[label];
}

Evaluation Scoreboard::result(std::string split) const {
  Evaluation result{std::move(split)};
  int64_t right = 0;
  int64_t largest = 0;
  int64_t present = 0;
  for (size_t i = 0; i < counts_.size(); ++i) {
    const Counts& counts = counts_[i];
    result.classes.push_back({classes_[i], counts.labelled, ratio(counts.right, counts.predicted),
                              ratio(counts.right, counts.labelled)});
    result.samples += counts.labelled;
    result.balanced_accuracy += result.classes.back().recall;
    right += counts.right;
    largest = std::max(largest, counts.labelled);
    present += counts.labelled > 0 ? 1 : 0;
  }
  result.loss = loss_sum_ / static_cast<double>(result.samples);
  result.accuracy = ratio(right, result.samples);
  result.balanced_accuracy /= static_cast<double>(present);
  result.baseline_accuracy = ratio(largest, result.samples);
  return result;
}

void require_known_labels(const Samples& samples, const Model& model, std::string_view origin) {
  if (samples.class_count() > std::ssize(model.classes)) {
    fail("{} has the label {}, but the model has only the {} classes from 0 to {}", origin,
         samples.class_count() - 1, model.classes.size(), model.classes.size() - 1);
  }
}

Evaluation evaluate(const Model& model, Device device, const std::vector<Samples>& sets,
                    std::string split) {
  const Classifier classifier(model, device);
  Scoreboard board(model.classes);
  for (const Samples& samples : sets) {
    classifier.classify(samples.pictures, [&](int64_t i, const Scores& scores) {
      board.add(scores, samples.labels[i]);
    });
  }
  return board.result(std::move(split));
}

Evaluation evaluate(const Model& model, Device device, const DataSource& data,
                    const std::optional<std::string>& split) {
  const Selection selection = select_samples(model, data, split);
  for (const Samples& samples : selection.sets)
    require_known_labels(samples, model, data.path().string());
  return evaluate(model, device, selection.sets, selection.split);
}

}  // namespace convoy::detail
