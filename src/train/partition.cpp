#include "train/partition.hpp"

#include <algorithm>

#include "data/hold_out_by_place.hpp"
#include "data/sample_filter.hpp"
#include "graph/errors.hpp"

namespace convoy::detail {
namespace {

constexpr double usual_fraction = 0.1;

/// The oldest give way, so that a model's header stays within its limit.
std::vector<std::string> filters_after(const HoldOutRecord& before) {
  constexpr size_t most_bytes = 24 << 20;
  std::vector<std::string> filters;
  if (!before.trained.empty()) filters.push_back(before.trained);
  size_t bytes = before.trained.size();
  for (const std::string& filter : before.inherited) {
    if (filter != before.trained && (bytes += filter.size()) <= most_bytes)
      filters.push_back(filter);
  }
  return filters;
}

/// Splits `train` as the record says, unless that would hold nothing out.
std::optional<SurveyedSamples> take_held_out(TrainingData& data) {
  const std::vector<bool> are_held =
      data.hold_out.choose_held_out(data.train.labels, data.train_keys);
  SurveyedSamples held = data.train.select(places_of(are_held, true));
  if (held.count() == 0) return std::nullopt;
  data.train = data.train.select(places_of(are_held, false));
  data.train_keys = {data.train, data.table};
  return held;
}

std::string_view why_none_is_spared(const TrainingData& data) {
  HoldOutRecord afresh = data.hold_out;
  afresh.inherited.clear();
  if (!places_of(afresh.choose_held_out(data.train.labels, data.train_keys), true).empty())
    return "the starting model has trained on all the samples";
  if (data.train_keys.population().distinct < data.train.count())
    return data.train.labels.empty() ? "the samples are copies of one"
                                     : "no class has two different samples";
  return data.train.labels.empty() ? "there is only one sample" : "no class has two samples";
}

}  // namespace

void begin_record(TrainingData& data, const Past& past, const Settings& settings) {
  data.train_keys = {data.train, data.table};
  HoldOutRecord& record = data.hold_out;
  record = {.seed = settings.split_seed,
            .fingerprint = data.train.fingerprint(),
            .contents = data.train_keys.fingerprint()};
  if (!past.hold_out) return;
  record.inherited = past.is_resumed ? past.hold_out->inherited : filters_after(*past.hold_out);
  if (past.is_resumed && !past.hold_out->contents) record.contents.reset();
}

void hold_out_validation(TrainingData& data, const Past& past, const Settings& settings) {
  HoldOutRecord& record = data.hold_out;
  record.fraction = settings.val_fraction.value_or(usual_fraction);
  if (const std::optional<HoldOutRecord>& before = past.hold_out) {
    const bool is_same_data = before->fraction > 0 && before->is_of(data.train, data.train_keys);
    const bool is_left_open = !settings.val_fraction && settings.split_seed == 0;
    const bool is_same_split = record.fraction == before->fraction && record.seed == before->seed;
    if (is_same_data && (past.is_resumed || is_left_open || is_same_split)) {
      record.fraction = before->fraction;
      record.seed = before->seed;
      record.contents = before->contents;
    } else if (!past.is_resumed && bear_marks(data.train, data.table, before->marks)) {
      fail(
          "the starting model has trained on samples of {}, and its format cannot tell which, so "
          "none can be held out; give --val",
          data.path.string());
    }
  }
  std::optional<SurveyedSamples> held = take_held_out(data);
  if (!held) fail("{}, so none can be held out; give --val", why_none_is_spared(data));
  data.split = "val";
  data.validation = data.given_validation = *std::move(held);
  if (record.contents) return;
  // A split by place may have parted copies.
  if (SurveyedSamples others = without_copies(data.validation, data); others.count() > 0)
    data.validation = std::move(others);
}

SurveyedSamples without_copies(const SurveyedSamples& samples, const TrainingData& data) {
  const SampleKeys keys(samples, data.table);
  std::vector<bool> are_copies = data.train_keys.find_copies(keys);
  for (const int64_t i : places_of(data.hold_out.find_trained(keys), true)) are_copies[i] = true;
  return samples.select(places_of(are_copies, false));
}

bool prepare_to_choose(TrainingData& data, const Settings& settings) {
  if (data.split == "test") {
    constexpr double enough = 5000;
    HoldOutRecord& record = data.hold_out;
    record.fraction = std::min(usual_fraction, enough / static_cast<double>(data.train.count()));
    record.seed = settings.split_seed;
    data.tuning = take_held_out(data);
    record.only_tunes = data.tuning.has_value();
    if (!data.tuning) record.fraction = 0;
    data.validation = without_copies(data.given_validation, data);
    return record.only_tunes;
  }
  try {
    if (data.read_test) data.test = data.read_test();
  } catch (const MissingTargets&) {
    data.test.reset();  // it is often published without its answers
  } catch (const Error& error) {
    data.warnings.push_back(fmt::format("the test part is not scored: {}", error.what()));
  }
  return true;
}

void finish_record(TrainingData& data) {
  std::vector<uint64_t> others;
  std::vector<int64_t> scored;
  const auto add = [&](const SurveyedSamples& samples) {
    const SampleKeys keys(samples, data.table);
    others.insert(others.end(), keys.inputs().begin(), keys.inputs().end());
    scored.push_back(keys.fingerprint());
  };
  add(data.given_validation);
  if (data.tuning) add(*data.tuning);
  if (data.test) add(*data.test);
  data.hold_out.trained = SampleFilter(data.train_keys, std::move(others)).text();
  data.hold_out.scored = std::move(scored);
}

}  // namespace convoy::detail
