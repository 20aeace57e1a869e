#include "train/scoring/evaluate.hpp"

#include <algorithm>

#include "graph/errors.hpp"
#include "model/predictor.hpp"
#include "train/data_warnings.hpp"
#include "train/recipe.hpp"
#include "train/scoring/scorer.hpp"
#include "train/task_data.hpp"

namespace convoy::detail {
namespace {

struct Selection {
  std::vector<Samples> sets;
  std::string split;
  Warnings warnings = {};
};

/// Finds the samples to score, read as the model's own run read them.
class Selector {
 public:
  Selector(const Model& model, const DataSource& data, const EvalOptions& options)
      : model_(&model),
        data_(&data),
        options_(&options),
        demand_{model.task, !model.picture.noise.empty()} {}

  [[nodiscard]] Selection select() const {
    if (!model_->hold_out || !may_be_the_runs_data(*model_->hold_out)) return select_by_name();
    const HoldOutRecord& record = *model_->hold_out;
    const SurveyedSamples samples = survey(load(Part::train), options_->skip_bad);
    if (samples.fingerprint() == record.fingerprint) return select_as_recorded(record, samples);
    Selection selection = select_by_name();
    if (selection.split == "all" && record.has_seen(samples, model_->table)) {
      selection.warnings.emplace_back(
          "the data has changed since training, so the samples that were held out cannot be found; "
          "this score includes those that the model trained on");
    }
    return selection;
  }

 private:
  [[nodiscard]] Selection select_by_name() const {
    const std::optional<Part> validation = data_->validation_part();
    Selection selection{
        {}, options_->split.value_or(std::string(validation ? to_string(*validation) : "all"))};
    std::vector<std::string_view> present;
    for (const Part part : data_->parts()) {
      present.push_back(to_string(part));
      if (selection.split != "all" && selection.split != to_string(part)) continue;
      const Samples samples = load(part);
      selection.sets.push_back(options_->skip_bad ? survey(samples, true) : samples);
    }
    if (selection.sets.empty()) {
      fail("{} has no {} part; it has {}", data_->path().string(), selection.split,
           fmt::join(present, " and "));
    }
    return selection;
  }

  [[nodiscard]] Samples load(Part part) const {
    const std::string origin = data_->path().string();
    // A model for a table has its columns in its format; one for a list of pictures, in its recipe.
    const ColumnChoices columns =
        model_->table ? ColumnChoices{} : settings_of(model_->recipe).columns();
    Samples samples =
        data_->load(part, {demand_.targets(), columns, model_->table ? &*model_->table : nullptr,
                           options_->skip_bad});
    require_inputs_for(*model_, samples, origin);
    return demand_.take(std::move(samples), origin);
  }

  /// Whether it matters if the training part is the one that the model's run was given.
  [[nodiscard]] bool may_be_the_runs_data(const HoldOutRecord& record) const {
    const std::optional<std::string>& split = options_->split;
    if (!data_->has(Part::train) || split == "all" || split == "test") return false;
    return record.fraction > 0 || (!split && !data_->validation_part());
  }

  [[nodiscard]] Selection select_as_recorded(const HoldOutRecord& record,
                                             const SurveyedSamples& samples) const {
    if (record.fraction == 0) return {{samples}, "train"};
    const HeldOut held = hold_out(samples, record.fraction, record.seed);
    return options_->split == "train" ? Selection{{held.train}, "train"}
                                      : Selection{{held.validation}, "val"};
  }

  const Model* model_;
  const DataSource* data_;
  const EvalOptions* options_;
  Demand demand_;
};

std::unique_ptr<Scorer> make_scorer(const Model& model, Device device, Examples* examples) {
  if (model.task == Task::classify) return make_class_scorer(model, device, examples);
  if (model.task == Task::regress) return make_number_scorer(model, device, examples);
  if (model.task == Task::segment) return make_mask_scorer(model, device, examples);
  return make_picture_scorer(model, device, examples);
}

}  // namespace

Evaluation evaluate(const Model& model, Device device, const std::vector<Samples>& sets,
                    std::string split, Examples* examples) {
  const std::unique_ptr<Scorer> scorer = make_scorer(model, device, examples);
  for (const Samples& samples : sets) scorer->add(samples, {});
  Evaluation result = scorer->finish();
  result.split = std::move(split);
  return result;
}

Evaluation evaluate_together(const Model& model, Device device, const Samples& samples,
                             std::string split, const Communicator& ranks) {
  // A table is quick to score whole, and its warnings count all of its rows.
  if (model.table) return evaluate(model, device, {samples}, std::move(split));
  const std::unique_ptr<Scorer> scorer = make_scorer(model, device, nullptr);
  fail_together(ranks, [&] { scorer->add(samples, ranks); });
  scorer->pool(ranks);
  Evaluation result = scorer->finish();
  result.split = std::move(split);
  return result;
}

Evaluation evaluate(const Model& model, Device device, const DataSource& data,
                    const EvalOptions& options) {
  const Selection selection = Selector(model, data, options).select();
  if (std::ranges::any_of(selection.sets,
                          [](const Samples& samples) { return samples.count() == 0; })) {
    fail("no picture of {} can be read", data.path().string());
  }
  Evaluation result = evaluate(model, device, selection.sets, selection.split);
  std::ranges::copy(selection.warnings, std::back_inserter(result.warnings));
  for (const Samples& samples : selection.sets) {
    if (const auto range = model.preprocessing.warn_of_range(samples.pictures))
      result.warnings.push_back(*range);
    result.unreadable += samples.unreadable();
    std::ranges::copy(warnings_of(samples), std::back_inserter(result.warnings));
  }
  return result;
}

}  // namespace convoy::detail
