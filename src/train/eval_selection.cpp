// Which samples `eval` scores: those of the part that is asked for, less what has trained.
#include <algorithm>

#include "base/errors.hpp"
#include "data/splits/hold_out.hpp"
#include "data/splits/sample_filter.hpp"
#include "graph/ranks.hpp"
#include "model/predictor.hpp"
#include "train/evaluate.hpp"
#include "train/inputs.hpp"

namespace convoy::detail {
namespace {

class Selector {
 public:
  Selector(const Model& model, const DataSource& data, const EvalOptions& options)
      : model_(model),
        record_(model.hold_out),
        data_(data),
        options_(options),
        demand_(whole(*model.task).demand({}, &model)) {}

  [[nodiscard]] Selection select() {
    if (asks_for_the_runs_split()) {
      if (std::optional<Selection> own = split_as_the_run_did()) return *std::move(own);
    }
    const std::optional<Part> validation = data_.validation_part();
    Selection selection{
        {}, options_.split.value_or(std::string(validation ? to_string(*validation) : "all"))};
    const bool counts_trained = !record_ || options_.split == "all" || options_.split == "train";
    std::vector<std::string_view> present;
    for (const Part part : data_.parts()) {
      present.push_back(to_string(part));
      if (selection.split != "all" && selection.split != to_string(part)) continue;
      if (counts_trained) {
        selection.sets.push_back(options_.skip_bad ? Samples(surveyed(part)) : load(part));
        continue;
      }
      const SurveyedSamples& samples = surveyed(part);
      selection.sets.push_back(untrained_among(samples, find_trained(samples, part)));
      if (!samples.groups.empty() && !has_met_training_) {
        selection.sets.back().warnings.emplace_back(
            "a model keeps no names of groups, and this data has none of its training samples, so "
            "groups that trained are scored too");
      }
      selection.copies += samples.count() - selection.sets.back().count();
    }
    if (selection.sets.empty())
      fail("{} has no {} part; it has {}", data_.path().string(), selection.split,
           fmt::join(present, " and "));
    return selection;
  }

 private:
  [[nodiscard]] Samples load(Part part) const {
    const std::string origin = data_.path().string();
    ReadOptions options = model_.read_options();
    options.targets = demand_.targets;
    options.skip_bad = options_.skip_bad;
    // A model for a table has its columns in its format; one for a list of pictures, in its recipe.
    const ColumnChoices columns = request_kept_in(model_.recipe).chosen.columns();
    options.columns = model_.table ? ColumnChoices{.group = columns.group} : columns;
    Samples samples = data_.load(part, options);
    require_inputs_for(model_, samples, origin);
    return whole(*model_.task).take(samples, demand_, origin);
  }

  const SurveyedSamples& surveyed(Part part) {
    if (!parts_.contains(part)) parts_.emplace(part, survey(load(part), options_.skip_bad));
    if (parts_[part].count() == 0) fail("no picture of {} can be read", data_.path().string());
    return parts_[part];
  }

  [[nodiscard]] bool asks_for_the_runs_split() const {
    if (!record_ || record_->fraction == 0 || !data_.has(Part::train)) return false;
    if (options_.split) return options_.split == "train" || options_.split == "val";
    return !record_->only_tunes || !data_.validation_part();
  }

  /// Nothing if the training part is not, or not mostly, the run's own.
  std::optional<Selection> split_as_the_run_did() {
    const SurveyedSamples& samples = surveyed(Part::train);
    const SampleKeys keys(samples, model_.table);
    std::vector<bool> are_trained;
    int64_t found = 0;
    if (record_->is_of(samples, keys)) {
      const std::vector<bool> are_held = record_->choose_held_out(samples.strata(), keys);
      if (!record_->contents && options_.split != "train") {
        std::vector<bool> are_left_out(keys.count(), true);
        for (const int64_t i : held_out_without_copies(keys, are_held)) are_left_out[i] = false;
        return Selection{{untrained_among(samples, are_left_out)}, "val"};
      }
      are_trained = are_held;
      are_trained.flip();
    } else {
      if (options_.split == "train" && record_->trained.empty()) return std::nullopt;
      are_trained = find_trained(samples, Part::train);
      found = std::ranges::count(are_trained, true);
      if (found == 0 ||
          2 * found < std::min(keys.count(), SampleFilter(record_->trained).population().count))
        return std::nullopt;
    }
    if (options_.split == "train")
      return Selection{{samples.select(places_of(are_trained, true))}, "train"};
    return Selection{{untrained_among(samples, are_trained)}, "val", found};
  }

  std::vector<bool> find_trained(const SurveyedSamples& samples, Part part) {
    const SampleKeys keys(samples, model_.table);
    if (record_->fraction == 0 && record_->is_of(samples, keys)) {
      has_met_training_ = true;
      return std::vector(keys.count(), true);
    }
    if (bear_marks(samples, model_.table, record_->marks)) {
      fail(
          "the model has trained on samples of {}, and its format cannot tell which once they have "
          "changed; --split all counts them too",
          data_.path().string());
    }
    std::vector<bool> are_trained = record_->find_trained(keys);
    add_the_runs_stretch(samples, keys, are_trained);
    if (part != Part::train && data_.has(Part::train))
      add_copies_of_training_part(keys, are_trained);
    keys.flag_groups(are_trained, keys, are_trained);
    has_met_training_ = has_met_training_ || std::ranges::count(are_trained, true) > 0;
    if (part != Part::train && data_.has(Part::train) && !samples.groups.empty()) {
      const SampleKeys train(surveyed(Part::train), model_.table);
      train.flag_groups(find_trained(surveyed(Part::train), Part::train), keys, are_trained);
    }
    return are_trained;
  }

  /// The filters cannot tell rows that recur by chance. Where others were only added before or
  /// after them, the run's own are still there in one piece.
  void add_the_runs_stretch(const SurveyedSamples& samples, const SampleKeys& keys,
                            std::vector<bool>& are_trained) const {
    if (!keys.are_rows() || !record_->contents) return;
    const std::optional<int64_t> first = keys.find_stretch(record_->samples, *record_->contents);
    if (!first) return;
    const SurveyedSamples own = samples.select(Share{*first, record_->samples}.indices());
    const std::vector<bool> are_held =
        record_->fraction > 0 ? record_->choose_held_out(own.strata(), {own, model_.table})
                              : std::vector<bool>(own.count());
    for (int64_t i = 0; i < own.count(); ++i) are_trained[*first + i] = !are_held[i];
  }

  /// For what the filters cannot tell: a few rows among many, and anything in format 1.
  void add_copies_of_training_part(const SampleKeys& keys, std::vector<bool>& are_trained) {
    const bool has_filter = !record_->trained.empty();
    if (has_filter && !keys.are_rows()) return;
    const SurveyedSamples& train = surveyed(Part::train);
    SampleKeys train_keys(train, model_.table);
    const bool is_the_runs = record_->is_of(train, train_keys);
    if (!has_filter && !is_the_runs) return;
    if (is_the_runs && record_->fraction > 0) {
      const std::vector<bool> are_held = record_->choose_held_out(train.strata(), train_keys);
      train_keys = {train.select(places_of(are_held, false)), model_.table};
    }
    const std::optional<SampleFilter> filter =
        has_filter ? std::optional(SampleFilter(record_->trained)) : std::nullopt;
    for (const int64_t i : places_of(train_keys.find_copies(keys), true)) {
      if (!filter || filter->contains(keys.inputs()[i])) are_trained[i] = true;
    }
  }

  [[nodiscard]] Samples untrained_among(const SurveyedSamples& samples,
                                        const std::vector<bool>& are_trained) const {
    const std::vector<int64_t> others = places_of(are_trained, false);
    if (others.empty())
      fail<AllTrained>(
          "the model has trained on every sample that {} has to score; --split all or --split "
          "train counts them",
          data_.path().string());
    return samples.select(others);
  }

  const Model& model_;
  const std::optional<HoldOutRecord>& record_;
  const DataSource& data_;
  const EvalOptions& options_;
  Demand demand_;
  std::map<Part, SurveyedSamples> parts_;
  bool has_met_training_ = false;
};

}  // namespace

DataSource open_data_to_score(const Path& path, const Model& model, const Choices& chosen) {
  LayoutChoices layout = layout_choices(request_kept_in(model.recipe).chosen, model.task, &model);
  layout.text = model.text;
  layout.is_for_format_1 = model.is_of_a_format_1_run();
  layout.may_not_fit = !chosen.inputs && !chosen.targets && !chosen.label;
  if (!layout.may_not_fit)
    std::tie(layout.inputs, layout.targets, layout.label) =
        std::tie(chosen.inputs, chosen.targets, chosen.label);
  return DataSource(path, layout);
}

Selection select_samples(const Model& model, const DataSource& data, const EvalOptions& options) {
  return Selector(model, data, options).select();
}

}  // namespace convoy::detail
