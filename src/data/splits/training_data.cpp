#include "data/splits/training_data.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "data/splits/hold_out.hpp"
#include "data/splits/sample_filter.hpp"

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
    if (filter == before.trained) continue;
    bytes += filter.size();
    if (bytes <= most_bytes) filters.push_back(filter);
  }
  return filters;
}

/// Splits `train` unless that would hold nothing out.
std::optional<SurveyedSamples> take_held_out(TrainingData& data,
                                             const std::vector<bool>& are_held) {
  SurveyedSamples held = data.train.select(places_of(are_held, true));
  if (held.count() == 0) return std::nullopt;
  data.train = data.train.select(places_of(are_held, false));
  data.train_keys = {data.train, data.table};
  return held;
}

std::string_view why_none_is_spared(const TrainingData& data) {
  HoldOutRecord afresh = data.hold_out;
  afresh.inherited.clear();
  if (!places_of(afresh.choose_held_out(data.train.strata(), data.train_keys), true).empty())
    return "the starting model has trained on all the samples";
  if (!data.train.groups.empty() && data.train.count() > 1)
    return "each group of --group has all the samples of a class, or of the data";
  if (data.train_keys.population().distinct < data.train.count())
    return data.train.labels.empty() ? "the samples are copies of one"
                                     : "no class has two different samples";
  return data.train.labels.empty() ? "there is only one sample" : "no class has two samples";
}

/// A starting model may have left too few samples unseen to stand for the data.
void check_unseen_samples(TrainingData& data) {
  const std::vector<int64_t> trained = data.train.labels.counts();
  const std::vector<int64_t> held = data.validation.labels.counts();
  std::vector<std::string> unscored;
  for (size_t label = 0; label < held.size(); ++label) {
    if (held[label] == 0 && trained[label] > 1) unscored.push_back(data.train.labels.names[label]);
  }
  if (!unscored.empty()) {
    const std::string lack = fmt::format(
        "the starting model has trained on every sample of {}, so none of those can be held out",
        list_some(unscored));
    if (2 * unscored.size() >= held.size()) fail("{}; give --val", lack);
    data.warnings.push_back(lack);
  }
  const auto all = static_cast<double>(data.hold_out.samples);
  if (static_cast<double>(data.validation.count() + 1) < 0.75 * data.hold_out.fraction * all) {
    data.warnings.push_back(
        fmt::format("only {} can be held out, since the starting model has trained on the others",
                    counted(data.validation.count(), "sample")));
  }
}

}  // namespace

void begin_record(TrainingData& data, const SplitOptions& options) {
  data.train_keys = {data.train, data.table};
  HoldOutRecord& record = data.hold_out;
  record = {.seed = options.seed,
            .fingerprint = data.train.fingerprint(),
            .contents = data.train_keys.fingerprint(),
            .samples = data.train.count()};
  if (!options.earlier) return;
  record.inherited =
      options.is_resumed ? options.earlier->inherited : filters_after(*options.earlier);
  if (options.is_resumed && !options.earlier->contents) record.contents.reset();
}

void hold_out_validation(TrainingData& data, const SplitOptions& options) {
  HoldOutRecord& record = data.hold_out;
  record.fraction = options.fraction.value_or(usual_fraction);
  if (const std::optional<HoldOutRecord>& before = options.earlier) {
    const bool is_same_data = before->fraction > 0 && before->is_of(data.train, data.train_keys);
    const bool is_left_open = !options.fraction && options.seed == 0;
    const bool is_same_split = record.fraction == before->fraction && record.seed == before->seed;
    if (is_same_data && (options.is_resumed || is_left_open || is_same_split)) {
      record.fraction = before->fraction;
      record.seed = before->seed;
      record.contents = before->contents;
    } else if (!options.is_resumed && bear_marks(data.train, data.table, before->marks)) {
      fail(
          "the starting model has trained on samples of {}, and its format cannot tell which, so "
          "none can be held out; give --val",
          data.path.string());
    }
  }
  const std::vector<bool> are_held = record.choose_held_out(data.train.strata(), data.train_keys);
  data.validation = record.contents
                        ? SurveyedSamples()
                        : data.train.select(held_out_without_copies(data.train_keys, are_held));
  const std::optional<SurveyedSamples> held = take_held_out(data, are_held);
  if (!held) fail("{}, so none can be held out; give --val", why_none_is_spared(data));
  data.split = "val";
  data.given_validation = *held;
  if (data.validation.count() == 0) data.validation = *held;
  if (!record.inherited.empty()) check_unseen_samples(data);
}

SurveyedSamples without_copies(const SurveyedSamples& samples, const TrainingData& data) {
  const SampleKeys keys(samples, data.table);
  std::vector<bool> are_copies = data.train_keys.find_copies(keys);
  for (const int64_t i : places_of(data.hold_out.find_trained(keys), true)) are_copies[i] = true;
  return samples.select(places_of(are_copies, false));
}

void prepare_to_choose(TrainingData& data) {
  if (data.split == "test") {
    constexpr double enough = 5000;
    HoldOutRecord& record = data.hold_out;
    record.fraction = std::min(usual_fraction, enough / static_cast<double>(data.train.count()));
    data.tuning = take_held_out(data, record.choose_held_out(data.train.strata(), data.train_keys));
    record.only_tunes = data.tuning.has_value();
    if (!data.tuning) record.fraction = 0;
    data.validation = without_copies(data.given_validation, data);
    return;
  }
  try {
    if (data.read_test) data.test = data.read_test();
  } catch (const MissingTargets&) {
    data.test.reset();  // it is often published without its answers
  } catch (const Error& error) {
    data.warnings.push_back(fmt::format("the test part is not scored: {}", error.what()));
  }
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

Warnings warnings_of(const Samples& samples) {
  Warnings warnings = samples.warnings;
  std::vector<std::string> unreadable;
  for (const Skipped& skipped : samples.skipped) {
    if (skipped.is_unreadable) unreadable.push_back(skipped.file);
  }
  if (!unreadable.empty()) {
    warnings.push_back(fmt::format("skipped {} that cannot be read: {}",
                                   counted(std::ssize(unreadable), "sample"),
                                   list_some(unreadable)));
  }
  if (const int64_t others = std::ssize(samples.skipped) - std::ssize(unreadable); others > 0) {
    const auto first = std::ranges::find(samples.skipped, false, &Skipped::is_unreadable);
    warnings.push_back(fmt::format("left out {} that `convoy info` lists, such as {}: {}",
                                   counted(others, "file"), first->file, first->reason));
  }
  return warnings;
}

std::string describe_copies(int64_t count, std::string_view part) {
  return fmt::format("the score of {} leaves out {} that training has too", part,
                     counted(count, "sample"));
}

}  // namespace convoy::detail
