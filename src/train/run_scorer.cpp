#include "train/run_scorer.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "graph/ranks.hpp"
#include "train/evaluate.hpp"

namespace convoy::detail {
namespace {

auto score_written_model(const auto& score) -> decltype(score()) try {
  return score();
} catch (const Error& error) {
  fail("the model is written, but cannot be scored: {}", error.what());
}

}  // namespace

void RunScorer::keep_best_weights(const Settings& settings, const nn::NamedTensors& kept) {
  const int64_t choosing = data_->choosing()->count();
  // A score costs a third of training on as many samples, so these add a twentieth to the run.
  const double affordable = 0.15 * passes_over(*data_, settings, *model_) *
                            static_cast<double>(data_->train.count()) /
                            static_cast<double>(choosing);
  best_.emplace(*model_->network,
                std::llround(std::clamp(affordable, 4.0, model_->task->is_dense() ? 8.0 : 16.0)),
                kept);
}

void RunScorer::watch(const Progress& progress) {
  if (!best_ || !best_->is_due(progress)) return;
  std::optional<Evaluation> evaluation;
  try {
    evaluation = score_to_choose();
  } catch (const Error&) {
    return;  // the run goes on, and its last evaluation gives the cause
  }
  best_->offer(progress.step, *evaluation, ranks_);
}

void RunScorer::take_snapshot(const Progress& progress) try {
  constexpr int64_t stages = 5;
  const int64_t stage = stages * progress.step / progress.steps;
  if (stage == stages || std::exchange(last_stage_, stage) == stage) return;
  Examples examples;
  evaluate(*model_, device_, {data_->validation.select({0})}, data_->split, &examples);
  for (const auto& [input, views] : examples.comparisons) {
    snapshots_.input = input;
    snapshots_.views.push_back({fmt::format("step {}", progress.step), views.at(1).picture});
  }
} catch (const Error&) {
  return;  // the run goes on, and its last evaluation gives the cause
}

Comparison RunScorer::snapshots_up_to(const Examples& finished) const {
  Comparison all = snapshots_;
  for (const auto& [input, views] : finished.comparisons) {
    if (input == all.input) all.views.insert(all.views.end(), views.begin() + 1, views.end());
  }
  return all;
}

Evaluation RunScorer::validate() const {
  return with_omissions(
      evaluate_together(*model_, device_, data_->validation, data_->split, ranks_));
}

Evaluation RunScorer::validate_alone(Examples& examples) const {
  return with_omissions(evaluate(*model_, device_, {data_->validation}, data_->split, &examples));
}

Evaluation RunScorer::score_to_choose() const {
  return data_->tuning ? evaluate_together(*model_, device_, *data_->tuning, "val", ranks_)
                       : validate();
}

Evaluation RunScorer::with_omissions(Evaluation evaluation) const {
  evaluation.unreadable = data_->unreadable;
  evaluation.copies = data_->given_validation.count() - data_->validation.count();
  return evaluation;
}

TrainingResult RunScorer::finish(const Progress& progress, RunFiles& files, Examples* examples,
                                 const Say& say) {
  const auto write = [&] { fail_together(ranks_, [&] { files.write_model(*model_); }); };
  write();  // first, since scoring may fail or run out of memory

  int64_t kept_step = progress.step;
  std::optional<Evaluation> evaluation;
  if (best_ && best_->has_any()) {
    const Evaluation last = score_written_model([&] { return score_to_choose(); });
    if (const std::optional<int64_t> step = best_->restore_if_better(last, ranks_)) {
      kept_step = *step;
      say("kept",
          fmt::format("the weights of step {}, which scored better than the last on {}", *step,
                      data_->hold_out.fraction > 0 ? "the samples held out" : "val"));
      write();
    } else if (!data_->tuning && !examples) {
      evaluation = last;
    }
  }
  bool has_changed = false;
  score_written_model([&] {
    fail_together(ranks_, [&] {
      has_changed = whole(*model_->task).summarize(*model_, data_->train, device_);
    });
  });
  if (has_changed) write();
  if (model_->task->traits().calibrates && data_->choosing()) {
    score_written_model([&] {
      fail_together(ranks_,
                    [&] { whole(*model_->task).calibrate(*model_, *data_->choosing(), device_); });
    });
    write();
    evaluation.reset();
  }
  if (!evaluation)
    evaluation =
        score_written_model([&] { return examples ? validate_alone(*examples) : validate(); });
  if (!std::isfinite(evaluation->loss)) {
    fail_together(ranks_, [&] { files.take_model_back(); });
    fail("training diverged: the model's scores are not finite; try a lower learning rate");
  }
  for (const std::string& warning : evaluation->warnings) say("warning", warning);
  return {
      TrainingResult::Outcome::trained, device_, progress, *evaluation, score_test(say), kept_step};
}

std::optional<Evaluation> RunScorer::score_test(const Say& say) const try {
  if (!data_->test) return std::nullopt;
  const SurveyedSamples samples = without_copies(*data_->test, *data_);
  const int64_t copies = data_->test->count() - samples.count();
  if (copies > 0) say("warning", describe_copies(copies, "test"));
  if (samples.count() == 0) return std::nullopt;
  Evaluation evaluation = evaluate_together(*model_, device_, samples, "test", ranks_);
  evaluation.unreadable = samples.unreadable();
  evaluation.copies = copies;
  for (const std::string& warning : evaluation.warnings) say("warning", warning);
  return evaluation;
} catch (const Error& error) {
  say("warning", fmt::format("the test part is not scored: {}", error.what()));
  return std::nullopt;
}

}  // namespace convoy::detail
