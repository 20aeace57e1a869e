// Any number of labels for each picture or row: a sigmoid for each tag, and a threshold.
#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "convoy/ops.hpp"
#include "data/augment/probe.hpp"
#include "model/explainer.hpp"
#include "model/foreign_onnx.hpp"
#include "model/predictor.hpp"
#include "tasks/task.hpp"

namespace convoy::detail {
namespace {

constexpr double usual_threshold = 0.5;

/// One sample's probability of one tag, and whether it has that tag.
struct Guess {
  double probability;
  bool is_true;
};

/// The samples at or above one probability.
struct Cut {
  double probability;
  int64_t given, right;
};

/// One for each different probability, from the highest down.
std::vector<Cut> cuts_of(std::vector<Guess> guesses) {
  std::erase_if(guesses, [](const Guess& guess) { return std::isnan(guess.probability); });
  std::ranges::sort(guesses, std::greater{}, &Guess::probability);
  std::vector<Cut> cuts;
  Cut cut{0, 0, 0};
  for (const auto& [probability, is_true] : guesses) {
    if (!cuts.empty() && cuts.back().probability == probability) cuts.pop_back();
    cut = {probability, cut.given + 1, cut.right + (is_true ? 1 : 0)};
    cuts.push_back(cut);
  }
  return cuts;
}

double share_of(int64_t part, int64_t all) {
  return all > 0 ? static_cast<double>(part) / static_cast<double>(all) : 0;
}

double f1_at(const Cut& cut, int64_t positives) {
  return share_of(2 * cut.right, cut.given + positives);
}

/// Each cut's precision, weighted by the recall that it adds, with no interpolation.
double average_precision(const std::vector<Cut>& cuts, int64_t positives) {
  double sum = 0;
  for (int64_t before = 0; const Cut& cut : cuts) {
    sum += share_of(cut.right - std::exchange(before, cut.right), positives) *
           share_of(cut.right, cut.given);
  }
  return sum;
}

/// Halfway between the two probabilities at which the F1 score is best.
double best_threshold(const std::vector<Guess>& guesses, double otherwise) {
  constexpr int64_t fewest = 10;  // fewer would choose by luck
  const int64_t positives = std::ranges::count(guesses, true, &Guess::is_true);
  const std::vector<Cut> cuts = cuts_of(guesses);
  if (positives < fewest || cuts.empty()) return otherwise;
  const auto best =
      std::ranges::max_element(cuts, {}, [&](const Cut& cut) { return f1_at(cut, positives); });
  return (best->probability + (best + 1 == cuts.end() ? 0 : best[1].probability)) / 2;
}

/// The places of the tags that reach their thresholds, likeliest first.
std::vector<int64_t> tags_given(const Model& model, std::span<const double> probabilities) {
  std::vector<int64_t> given;
  for (int64_t tag = 0; tag < std::ssize(probabilities); ++tag) {
    if (probabilities[tag] >= model.thresholds[tag]) given.push_back(tag);
  }
  std::ranges::stable_sort(given, std::greater{}, [&](int64_t tag) { return probabilities[tag]; });
  return given;
}

std::vector<std::string> names_at(const Model& model, const std::vector<int64_t>& tags) {
  std::vector<std::string> names;
  names.reserve(tags.size());
  for (const int64_t tag : tags) names.push_back(model.names[tag]);
  return names;
}

std::string listed(const Model& model, const std::vector<int64_t>& tags) {
  return fmt::to_string(fmt::join(names_at(model, tags), ", "));
}

/// For each of the samples' tags, its place among the model's or, with a warning, -1.
std::vector<int64_t> match_tags(const Tags& tags, const Model& model, Warnings& warnings) {
  if (tags.names.empty()) fail("none of the samples to score on has a tag");
  refuse_numbers_from_one(tags.names, model.names);
  std::vector<int64_t> places = match_classes(tags.names, model.names);
  std::vector<std::string> unknown;
  for (size_t tag = 0; tag < places.size(); ++tag) {
    if (places[tag] < 0) unknown.push_back(tags.names[tag]);
  }
  if (unknown.size() == places.size()) {
    fail("none of the tags to score on ({}) is one of the model's ({})", list_some(unknown),
         list_some(model.names));
  }
  if (!unknown.empty())
    warnings.push_back("tags unknown to training are not scored: " + list_some(unknown));
  return places;
}

class TagScorer final : public Scorer {
 public:
  TagScorer(const Model& model, Device device, Examples* examples)
      : model_(&model),
        examples_(examples),
        predictor_(model, device),
        explainer_(model, device),
        guesses_(model.outputs()) {}

  void add(const Samples& all, const Communicator& ranks) override {
    const std::vector<int64_t> places = match_tags(all.tags, *model_, warnings_);
    const Samples samples = all.select(Share::of(all.count(), ranks).indices());
    const auto count = [&](int64_t i, const RowOutputs& row) {
      std::vector<int64_t> truth;
      for (const int64_t tag : samples.tags.sets[i]) {
        if (places[tag] >= 0) truth.push_back(places[tag]);
      }
      const double loss = add_guesses(truth, row);
      if (!examples_) return;
      const std::vector<int64_t> given = tags_given(*model_, row.answer);
      if (std::ranges::is_permutation(given, truth)) return;
      mistakes_.offer(loss, [&] {
        const auto shown = [&](const auto& tags) {
          return tags.empty() ? "–" : listed(*model_, tags);
        };
        return mistake_of(*model_, samples, i, shown(truth), shown(given), &explainer_, &row);
      });
    };
    predictor_.run(samples, count, warnings_);
  }

  void pool(const Communicator& ranks) override {
    pool_numbers(ranks, loss_);
    for (std::vector<Guess>& of_tag : guesses_) pool_lists(ranks, "guesses", of_tag);
  }

  Evaluation finish() override {
    if (examples_) examples_->mistakes = mistakes_.list();
    Evaluation result{.samples = std::ssize(guesses_.front()), .classes = class_table()};
    result.loss = loss_ / static_cast<double>(result.samples * model_->outputs());
    const ClassTable& table = result.classes;
    std::vector<std::optional<double>> shares;
    double entropy = 0;
    for (const int64_t count : table.counts) {
      const double share = share_of(count, result.samples);
      shares.push_back(count > 0 ? std::optional(share) : std::nullopt);
      for (const double p : {share, 1 - share}) entropy -= p > 0 ? p * std::log(p) : 0;
    }
    result.metric = {"map", "Mean average precision", mean_of(table.columns[0].values), proportion};
    result.baseline = {"baseline_map", "guessing", mean_of(shares), proportion};
    result.others = {{"f1", "Mean F1", mean_of(table.columns[1].values), proportion}};
    result.is_worse_than_guessing = result.loss > entropy / static_cast<double>(model_->outputs());
    result.headline = fmt::format("mAP {:.4f}", result.metric.value);
    result.remarks =
        fmt::format("guessing {:.4f}, F1 {:.4f}", result.baseline.value, result.others[0].value);
    if (const int64_t absent = std::ranges::count(table.counts, 0); absent > 0)
      result.headline +=
          fmt::format(" for {} of {} tags", model_->outputs() - absent, model_->outputs());
    result.warnings = warnings_;
    return result;
  }

  [[nodiscard]] std::vector<double> best_thresholds() const {
    std::vector<double> thresholds(guesses_.size());
    std::ranges::transform(guesses_, model_->thresholds, thresholds.begin(), best_threshold);
    return thresholds;
  }

 private:
  /// Of those that are defined.
  static double mean_of(const std::vector<std::optional<double>>& values) {
    double sum = 0;
    for (const std::optional<double>& value : values) sum += value.value_or(0);
    return sum /
           std::max<double>(std::ranges::count_if(values, &std::optional<double>::has_value), 1);
  }

  /// Returns the sample's binary cross-entropy, summed over the tags.
  double add_guesses(const std::vector<int64_t>& truth, const RowOutputs& row) {
    for (size_t tag = 0; tag < guesses_.size(); ++tag)
      guesses_[tag].push_back({row.answer[tag], false});
    for (const int64_t tag : truth) guesses_[tag].back().is_true = true;
    double loss = 0;
    for (size_t tag = 0; tag < guesses_.size(); ++tag) {
      loss += cross_entropy_over_views(row, [&](std::span<const float> logits) {
        return cross_entropy_of(std::array{0.0F, logits[tag]},
                                guesses_[tag].back().is_true ? 1 : 0);
      });
    }
    loss_ += loss;
    return loss;
  }

  [[nodiscard]] ClassTable class_table() const {
    ClassTable table{.names = model_->names,
                     .columns = {{"ap", "AP", proportion},
                                 {"f1", "F1", proportion},
                                 {"precision", "Precision", rough_percent},
                                 {"recall", "Recall", rough_percent},
                                 {"threshold", "Threshold", {.decimals = 3}}},
                     .ranking_name = "average precision",
                     .noun = "Tag",
                     .plural = "Tags"};
    for (size_t tag = 0; tag < guesses_.size(); ++tag) {
      const int64_t positives = std::ranges::count(guesses_[tag], true, &Guess::is_true);
      const std::vector<Cut> cuts = cuts_of(guesses_[tag]);
      const double threshold = model_->thresholds[tag];
      Cut chosen{threshold, 0, 0};
      for (const Cut& cut : cuts) chosen = cut.probability >= threshold ? cut : chosen;
      table.add_row(positives, {{positives > 0, average_precision(cuts, positives)},
                                {positives + chosen.given > 0, f1_at(chosen, positives)},
                                {chosen.given > 0, share_of(chosen.right, chosen.given)},
                                {positives > 0, share_of(chosen.right, positives)},
                                {true, threshold}});
    }
    return table;
  }

  const Model* model_;
  Examples* examples_;
  Predictor predictor_;
  Explainer explainer_;
  /// For each tag, one for each sample.
  std::vector<std::vector<Guess>> guesses_;
  double loss_ = 0;
  WorstMistakes mistakes_;
  Warnings warnings_;
};

class Tag final : public Task {
 public:
  Tag()
      : Task({.name = "tag",
              .settings = {"classes", "threshold", "draw", "embed"},
              .calibrates = true,
              .classes_noun = "tags",
              .head = HeadName::linear}) {}

  void validate(const Model& model) const override {
    Task::validate(model);
    if (model.names.empty() || model.thresholds.size() != model.names.size()) {
      fail("the model has {} and {}", counted(model.outputs(), "tag"),
           counted(std::ssize(model.thresholds), "threshold"));
    }
  }

  void expose_logits(Network& network) const override {
    network.expose_logits();
    drop_final_activation(network);
  }

  [[nodiscard]] Tensor answer(const Model&, const Tensor&, const Tensor& logits) const override {
    return sigmoid(logits);
  }

  [[nodiscard]] Verdict verdict(const Model& model, Row row) const override {
    return {names_at(model, tags_given(model, row))};
  }

  void add_fields(nlohmann::ordered_json& fields, const Model& model, Row row,
                  int64_t) const override {
    fields["labels"] = verdict(model, row).labels;
    fields["probabilities"] = std::vector(row.begin(), row.end());
  }

  [[nodiscard]] std::vector<AnswerCell> cells(const Model& model, Row row, int64_t) const override {
    std::vector<AnswerCell> all{{"labels", listed(model, tags_given(model, row))}};
    for (size_t tag = 0; tag < row.size(); ++tag)
      all.push_back({model.names[tag], AnswerCell::Probability{row[tag]}, true});
    return all;
  }

  /// For the likeliest few of the tags that are given. Without any, nothing is hot.
  [[nodiscard]] Tensor heat(const Model& model, Row row, std::span<const float>,
                            const Evidence& evidence) const override {
    constexpr size_t most_tags = 5;
    std::vector<std::vector<float>> sums;
    for (const int64_t tag : tags_given(model, row)) {
      if (sums.size() < most_tags) sums.emplace_back(row.size())[tag] = 1;
    }
    return sums.empty() ? Tensor::full({1, 1, 1, 1}, 0) : heat_of_evidence(evidence, sums);
  }

  [[nodiscard]] Match match(const GraphResult& result) const override {
    const bool has_sigmoids = result.is_row() && result.channels() > 1 &&
                              result.kind == ResultKind::probabilities &&
                              result.activation == FinalActivation::sigmoid;
    return has_sigmoids ? Match::plain : Match::none;
  }

  void adopt(Model& model, const GraphResult& result, Device device) const override {
    end_in_sigmoid_logits(model, result, device);
    model.thresholds.assign(model.names.size(), usual_threshold);
  }

  [[nodiscard]] bool suits(const SurveyedSamples& samples) const override {
    return !samples.tags.empty();
  }

  [[nodiscard]] Demand demand(const Choices&, const Model*) const override {
    return {TargetKind::tags, "a table with a column of tags, or a column of 0 and 1 for each",
            [](Samples& samples) {
              if (!samples.labels.empty()) samples.tags = Tags::from_labels(samples.labels);
              return !samples.tags.empty();
            }};
  }

  /// With only some of its tags, the model would learn that the others never occur.
  [[nodiscard]] bool keeps_head(const Draft& draft) const override {
    const std::vector<std::string>& names = draft.data.train.tags.names;
    return names.size() == draft.earlier->names.size() && knows_classes(draft, names);
  }

  void describe_output(Draft& draft) const override {
    draft.model.names = draft.data.train.tags.names;
  }

  void decide(Draft& draft) const override {
    if (draft.model.names.empty()) fail("no sample of {} has a tag", draft.data.path.string());
    draft.model.thresholds.resize(draft.model.names.size(), usual_threshold);
    // Smoothing would raise the probability of every rare tag.
    if (!draft.asked.chosen.label_smoothing) draft.chosen.label_smoothing = 0;
  }

  [[nodiscard]] Augmentation keeping_meaning(Augmentation wanted,
                                             const Draft& draft) const override {
    const SurveyedSamples& train = draft.data.train;
    return keeping_labels(wanted, train, train.tags.combinations(), draft.model.preprocessing);
  }

  void check(const RunPlan& plan, const TrainingData& data, Warnings& warnings) const override {
    match_tags(data.validation.tags, plan.model, warnings);
  }

  /// u8[N, tags] of 0 and 1.
  [[nodiscard]] Tensor encode_targets(const Model& model, const Samples& samples,
                                      std::string_view origin) const override {
    const std::vector<int64_t> places = require_classes(samples.tags.names, model.names, origin);
    std::vector<uint8_t> flags(samples.count() * model.outputs());
    for (int64_t i = 0; i < samples.count(); ++i) {
      for (const int64_t tag : samples.tags.sets[i]) flags[i * model.outputs() + places[tag]] = 1;
    }
    return Tensor::from_values({samples.count(), model.outputs()}, flags);
  }

  [[nodiscard]] Objective objective(const Model& model, const RunPlan& plan,
                                    const TrainingData& data, Device device) const override {
    const Settings& settings = plan.settings;
    expose_logits(*model.network);
    const auto loss = [smoothing = settings.label_smoothing](const Tensor& logits,
                                                             const Tensor& flags) {
      return smoothed_bce(logits, flags.to(DType::f32), smoothing, 0.5) /
             static_cast<double>(logits.dim(1));
    };
    return TrainingPass(model, settings, data.train, device).minimizing(loss);
  }

  void calibrate(Model& model, const Samples& samples, Device device) const override {
    TagScorer scorer(model, device, nullptr);
    scorer.add(samples, {});
    model.thresholds = scorer.best_thresholds();
  }

  [[nodiscard]] std::unique_ptr<Scorer> scorer(const Model& model, Device device,
                                               Examples* examples) const override {
    return std::make_unique<TagScorer>(model, device, examples);
  }
};

}  // namespace

const Task& tag_task() {
  static const Tag task;
  return task;
}

}  // namespace convoy::detail
