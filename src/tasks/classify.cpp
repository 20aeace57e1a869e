// One class for each picture or row.
#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "convoy/ops.hpp"
#include "data/augment/probe.hpp"
#include "graph/trace.hpp"
#include "model/explainer.hpp"
#include "model/foreign_onnx.hpp"
#include "model/predictor.hpp"
#include "tasks/task.hpp"

namespace convoy::detail {
namespace {

std::vector<size_t> likeliest(std::span<const double> probabilities, size_t count) {
  std::vector<size_t> order(probabilities.size());
  std::iota(order.begin(), order.end(), 0);
  count = std::min(count, order.size());
  std::ranges::partial_sort(order, order.begin() + static_cast<int64_t>(count), {},
                            [&](size_t i) { return std::pair(-probabilities[i], i); });
  order.resize(count);
  return order;
}

struct KnownSamples {
  Samples samples;
  /// Of each one's class.
  std::vector<int64_t> places;
};

/// Leaves out, with a warning, the samples whose class is not among `classes`. Throws if all are.
KnownSamples keep_known_classes(const Samples& samples, const std::vector<std::string>& classes,
                                Warnings& warnings) {
  refuse_numbers_from_one(samples.labels.names, classes);
  const std::vector<int64_t> matches = match_classes(samples.labels.names, classes);
  std::vector<int64_t> kept;
  std::vector<int64_t> places;
  for (int64_t i = 0; i < samples.count(); ++i) {
    if (const int64_t place = matches[samples.labels.indices[i]]; place >= 0) {
      kept.push_back(i);
      places.push_back(place);
    }
  }
  std::vector<std::string> unknown;
  for (size_t label = 0; label < matches.size(); ++label) {
    if (matches[label] < 0) unknown.push_back(samples.labels.names[label]);
  }
  if (kept.empty()) {
    fail("none of the labels to score on ({}) is one of the model's classes ({})",
         list_some(unknown), list_some(classes));
  }
  if (const int64_t left_out = samples.count() - std::ssize(kept); left_out > 0) {
    warnings.push_back(fmt::format("classes unknown to training are not scored: {} ({})",
                                   list_some(unknown), counted(left_out, "sample")));
  }
  const int64_t first = samples.labels.indices[kept.front()];
  if (const std::string& name = samples.labels.names[first];
      are_all_places({name}) && !are_all_places(classes) && name != classes[matches[first]] &&
      !samples.pictures.empty() && !samples.pictures.is_array()) {
    warnings.push_back(
        fmt::format("numbered labels are taken for places among the classes, so '{}' is '{}'", name,
                    classes[matches[first]]));
  }
  return {samples.select(kept), places};
}

/// Whether the accuracy is within two standard errors of always guessing the largest class.
bool is_within_luck(const Confusion& confusion, int64_t samples) {
  const double baseline = confusion.baseline_accuracy();
  const double error = std::sqrt(baseline * (1 - baseline) / static_cast<double>(samples));
  // On a handful of samples, any accuracy is within that.
  return confusion.accuracy() < std::min(baseline + 2 * error, (1 + baseline) / 2);
}

/// The loss of always answering with the classes' shares.
double entropy_of(const Confusion& confusion, int64_t samples) {
  double entropy = 0;
  for (int64_t label = 0; label < confusion.size(); ++label) {
    const double share =
        static_cast<double>(confusion.labelled(label)) / static_cast<double>(samples);
    if (share > 0) entropy -= share * std::log(share);
  }
  return entropy;
}

/// A class that ties with the true one counts as ahead of it, and so does NaN.
bool is_in_top_five(std::span<const double> probabilities, int64_t truth) {
  const auto behind =
      std::ranges::count_if(probabilities, [&](double p) { return p < probabilities[truth]; });
  return std::ssize(probabilities) - behind <= 5;
}

class ClassScorer final : public Scorer {
 public:
  ClassScorer(const Model& model, Device device, Examples* examples)
      : model_(&model),
        examples_(examples),
        predictor_(model, device),
        explainer_(model, device),
        confusion_(model.names) {}

  void add(const Samples& all, const Communicator& ranks) override {
    const KnownSamples known = keep_known_classes(all, model_->names, warnings_);
    unknown_ += all.count() - known.samples.count();
    const Share share = Share::of(known.samples.count(), ranks);
    const Samples own = known.samples.select(share.indices());
    const auto count = [&](int64_t i, const RowOutputs& row) {
      const int64_t truth = known.places[share.first + i];
      const int64_t guess = std::ranges::max_element(row.answer) - row.answer.begin();
      const double loss = cross_entropy_over_views(
          row, [&](std::span<const float> logits) { return cross_entropy_of(logits, truth); });
      confusion_.add(truth, guess);
      if (is_in_top_five(row.answer, truth)) ++in_top_five_;
      loss_ += loss;
      ++samples_;
      if (!examples_ || guess == truth) return;
      mistakes_.offer(loss, [&] {
        return mistake_of(
            *model_, own, i, model_->names[truth],
            fmt::format("{} ({:.0f}%)", model_->names[guess], 100 * row.answer[guess]), &explainer_,
            &row);
      });
    };
    predictor_.run(own, count, warnings_);
  }

  void pool(const Communicator& ranks) override {
    confusion_.pool(ranks);
    pool_numbers(ranks, loss_, samples_, in_top_five_);
  }

  Evaluation finish() override {
    if (examples_) examples_->mistakes = mistakes_.list();
    Evaluation result = accuracy_metrics(confusion_);
    if (confusion_.size() > 5) {
      const double top5 = static_cast<double>(in_top_five_) / static_cast<double>(samples_);
      result.others.push_back({"top5", "Top-5 accuracy", top5, percent});
      result.remarks = fmt::format("top-5 {:.2f}%, {}", 100 * top5, result.remarks);
    }
    result.samples = samples_;
    result.loss = loss_ / static_cast<double>(samples_);
    result.only_guesses = is_within_luck(confusion_, samples_);
    result.is_worse_than_guessing = result.loss > entropy_of(confusion_, samples_);
    result.unknown = unknown_;
    result.warnings = warnings_;
    return result;
  }

 private:
  const Model* model_;
  Examples* examples_;
  Predictor predictor_;
  Explainer explainer_;
  Confusion confusion_;
  WorstMistakes mistakes_;
  double loss_ = 0;
  int64_t samples_ = 0, in_top_five_ = 0, unknown_ = 0;
  Warnings warnings_;
};

[[noreturn]] void refuse_lone_class(const Draft& draft) {
  if (draft.chosen.classes)
    draft.given.rethrow({"classes", "it takes two names or more, and a file has one on each line"});
  const std::string data = draft.data.path.string();
  if (const auto& columns = draft.data.train.target_columns; !columns.empty()) {
    fail("{} has only one class in the column '{}'; give --target to predict another", data,
         columns.front());
  }
  fail("{} has only one class; for a task without classes, give --task", data);
}

/// Smoothing draws every probability towards an even share, which is far from a rare class's.
bool is_skewed(const Labels& labels) {
  const std::vector<int64_t> counts = labels.counts();
  return std::ranges::max(counts) >= 2 * std::ranges::min(counts);
}

class Classify final : public Task {
 public:
  Classify()
      : Task({.name = "classify",
              .settings = {"classes", "balance", "top", "draw", "embed"},
              .head = HeadName::linear}) {}

  void expose_logits(Network& network) const override { network.expose_logits(); }

  [[nodiscard]] Tensor answer(const Model&, const Tensor&, const Tensor& logits) const override {
    return softmax(logits);
  }

  [[nodiscard]] Verdict verdict(const Model& model, Row row) const override {
    const size_t best = likeliest(row, 1).front();
    return {{model.names[best]}, row[best]};
  }

  void add_fields(nlohmann::ordered_json& fields, const Model& model, Row row,
                  int64_t top) const override {
    const std::vector<size_t> order = likeliest(row, top);
    const auto entry = [&](size_t i) {
      return nlohmann::ordered_json{{"label", model.names[i]}, {"score", row[i]}};
    };
    fields.update(entry(order.front()));
    fields["probabilities"] = std::vector(row.begin(), row.end());
    for (size_t k = 0; order.size() > 1 && k < order.size(); ++k)
      fields["top"].push_back(entry(order[k]));
  }

  [[nodiscard]] std::vector<AnswerCell> cells(const Model& model, Row row,
                                              int64_t top) const override {
    std::vector<AnswerCell> all;
    for (const size_t i : likeliest(row, top)) {
      const std::string rank = all.empty() ? "" : std::to_string(all.size() / 2 + 1);
      all.push_back({"label" + rank, model.names[i]});
      all.push_back({"score" + rank, AnswerCell::Probability{row[i]}});
    }
    return all;
  }

  /// For the likeliest class against the others, since a softmax ignores what all have in common.
  [[nodiscard]] Tensor heat(const Model&, Row row, std::span<const float>,
                            const Evidence& evidence) const override {
    std::vector<float> weights(row.size(),
                               -1.0F / static_cast<float>(std::max<size_t>(row.size() - 1, 1)));
    weights[std::ranges::max_element(row) - row.begin()] = 1;
    return heat_of_evidence(evidence, {weights});
  }

  [[nodiscard]] Match match(const GraphResult& result) const override {
    if (!result.is_row()) return Match::none;
    return result.has_class_scores() ? Match::plain : Match::possible;
  }

  void adopt(Model& model, const GraphResult& result, Device device) const override {
    end_in_softmax_logits(model, result, device);
  }

  [[nodiscard]] bool suits(const SurveyedSamples& samples) const override {
    return !samples.labels.empty() && !samples.marks_defects;
  }

  [[nodiscard]] Demand demand(const Choices&, const Model*) const override {
    return {TargetKind::labels, "labels: a folder for each class, or a table"};
  }

  [[nodiscard]] std::string recipe_for(const Request& asked, std::optional<Size2> frame,
                                       bool is_long) const override {
    // A classifier's settings are tuned for its network.
    if (asked.has_network()) return asked.chosen.model.value_or("");
    const auto [least, most] = std::ranges::minmax(*frame);
    if (most > 48 || least < 4) return "classify";
    return is_long && least >= 25 ? "classify-small" : "small";
  }

  [[nodiscard]] bool keeps_head(const Draft& draft) const override {
    return knows_classes(draft, draft.data.train.labels.names);
  }

  void describe_output(Draft& draft) const override {
    draft.model.names = draft.data.train.labels.names;
  }

  void decide(Draft& draft) const override {
    if (draft.model.names.size() < 2) refuse_lone_class(draft);
    Choices& chosen = draft.chosen;
    const bool is_smoothing_open = !draft.is_asked("label_smoothing");
    if (chosen.size && draft.passes() >= many_passes) {
      if (!draft.is_asked("augment.") && Settings(chosen).augmentation() == Augmentation{})
        chosen.shift = std::ranges::min(*chosen.size) / 12;
      // Pictures learnt by heart would make it sure of its mistakes too.
      if (is_smoothing_open && !draft.asked.has_network()) chosen.label_smoothing = 0.1;
    }
    // Mixup slows learning, and pays only where a run would learn its samples by heart.
    if (draft.passes() < very_many_passes && !draft.is_asked("augment.mixup")) chosen.mixup.reset();
    if (is_smoothing_open && chosen.balance != true && is_skewed(draft.data.train.labels))
      chosen.label_smoothing = 0;
  }

  [[nodiscard]] Augmentation keeping_meaning(Augmentation wanted,
                                             const Draft& draft) const override {
    const SurveyedSamples& train = draft.data.train;
    return keeping_labels(wanted, train, train.labels, draft.model.preprocessing);
  }

  void check(const RunPlan& plan, const TrainingData& data, Warnings& warnings) const override {
    // A class that was named, and has no samples, often means that the names are shifted.
    std::vector<std::string> unused = plan.settings.classes;
    for (const int64_t place : match_classes(data.train.labels.names, plan.settings.classes)) {
      if (place >= 0) unused[place].clear();
    }
    std::erase(unused, "");
    if (!unused.empty())
      warnings.push_back("no training sample is of the named classes " + list_some(unused));
    keep_known_classes(data.validation, plan.model.names, warnings);
  }

  [[nodiscard]] Tensor encode_targets(const Model& model, const Samples& samples,
                                      std::string_view origin) const override {
    return labels_among(samples.labels, model.names, origin);
  }

  [[nodiscard]] Objective objective(const Model& model, const RunPlan& plan,
                                    const TrainingData& data, Device device) const override {
    const Settings& settings = plan.settings;
    const TrainingPass pass(model, settings, data.train, device);
    const double smoothing = settings.label_smoothing;
    if (model.network->expose_logits() == Network::Output::logits) {
      return pass.minimizing([=](const Tensor& logits, const Tensor& labels) {
        return softmax_cross_entropy(logits, labels, {.label_smoothing = smoothing});
      });
    }
    const int64_t classes = model.outputs();
    return pass.minimizing([=](const Tensor& logits, const Tensor& labels) {
      return smoothed_bce(logits, one_hot(reshape(labels, {0, 1}), classes), smoothing,
                          1 / static_cast<double>(classes));
    });
  }

  [[nodiscard]] std::unique_ptr<Scorer> scorer(const Model& model, Device device,
                                               Examples* examples) const override {
    return std::make_unique<ClassScorer>(model, device, examples);
  }
};

}  // namespace

const Task& classify_task() {
  static const Classify task;
  return task;
}

}  // namespace convoy::detail
