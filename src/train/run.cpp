#include "train/run.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "graph/backend.hpp"
#include "graph/ranks.hpp"
#include "model/handing_on.hpp"
#include "model/pretrained.hpp"
#include "nn/analysis/head.hpp"
#include "train/announcement.hpp"
#include "train/data_warnings.hpp"
#include "train/defaults.hpp"
#include "train/new_model.hpp"
#include "train/objective.hpp"
#include "train/partition.hpp"
#include "train/run_checks.hpp"
#include "train/run_log.hpp"
#include "train/run_scorer.hpp"
#include "train/starting_model.hpp"

namespace convoy::detail {
namespace {

/// Adam's steps are bounded, so a rate that ruins the weights may leave every number finite. The
/// tasks' losses are on a scale of 1.
void require_no_explosion(const Progress& progress, double first_loss) {
  constexpr double most_growth = 1e4;
  if (progress.loss > most_growth * first_loss) {
    fail(
        "training diverged: by step {}, the loss had grown to {:.3g}; try a lower "
        "learning rate",
        progress.step, progress.loss);
  }
}

class Run {
 public:
  Run(const TrainingJob& job, TrainingData data, const std::optional<Model>& earlier, Device device)
      : job_(&job),
        device_(device),
        data_(std::move(data)),
        recipe_(choose_recipe(job.recipe, data_, earlier)),
        has_new_head_(earlier && needs_new_head(*earlier, data_, recipe_.settings)),
        model_(prepare_model(recipe_, data_, earlier, has_new_head_, device)),
        goes_on_(earlier.has_value()),
        files_(job),
        scorer_(job, model_, data_, device) {
    Settings& settings = recipe_.settings;
    require_shift_fits(recipe_, data_);
    suit_to_data(settings, job.recipe, data_, model_, goes_on_, job.ranks);
    prepare_data();
    const bool is_from_weights = earlier && !recipe_.model_file();
    if (settings.weights && !is_from_weights)
      load_weights(*settings.weights, *model_.network, warnings_);
    prepare_step();
  }

  /// Every choice has been made, and no default has a say: they may have changed since.
  Run(const TrainingJob& job, TrainingData data, const Resumption& resumption, Device device)
      : job_(&job),
        device_(device),
        data_(std::move(data)),
        recipe_(resumption.recipe),
        model_(resumption.checkpoint.model),
        resumed_(&resumption.checkpoint),
        files_(job),
        scorer_(job, model_, data_, device) {
    prepare_data();
    prepare_step();
  }

  TrainingResult train() {
    std::optional<RunLog> log;
    const Progress progress = take_steps(log);
    report_lost_samples(progress);
    if (progress.step < progress.steps) {
      gather(job_->ranks, "checkpoint");  // a launcher may end them all once one has left
      return {TrainingResult::Outcome::stopped, device_, model_.task, progress};
    }
    feeding_.feed.reset();
    if (progress.skipped_steps > 0) {
      warn(fmt::format("{} steps were skipped, as they were not finite", progress.skipped_steps));
    }

    Examples examples;
    TrainingResult result =
        scorer_.finish(progress, files_, examples, std::bind_front(&Run::say, this));
    if (leads() && log) write_records(*log, result, examples);
    files_.drop_checkpoint();
    return result;
  }

 private:
  [[nodiscard]] bool leads() const { return job_->ranks.rank() == 0; }
  [[nodiscard]] bool is_alone() const { return job_->ranks.size() == 1; }

  void prepare_data() {
    Settings& settings = recipe_.settings;
    if (settings.keep_best == true) settings.keep_best = prepare_to_choose(data_, settings);
    finish_record(data_);
    model_.hold_out = data_.hold_out;
    warnings_ = data_.warnings;
    if (const int64_t copies = data_.given_validation.count() - data_.validation.count();
        copies > 0)
      warnings_.push_back(describe_copies(copies, data_.split));
    feeding_ = make_feeding(model_, data_, settings, device_, job_->ranks, warnings_);
  }

  void prepare_step() {
    const Settings& settings = recipe_.settings;
    model_.recipe = recipe_.to_toml();
    const Network& network = *model_.network;
    // The objective takes a last activation off the network, and a resumed run must find it again.
    whole_network_ = std::make_shared<Network>(network.nodes(), network.output(), network.state(),
                                               network.trainable());
    objective_ = make_objective(model_, data_, settings, device_);
    if (settings.freeze) model_.network->freeze_through(*settings.freeze);
    check_named_classes(settings, data_, warnings_);
    check_validation_data(model_, data_, warnings_);
    check_shares(feeding_, settings, job_->ranks, warnings_);
    if (settings.keep_best == true)
      scorer_.keep_best_weights(settings, resumed_ ? resumed_->state.tensors : nn::NamedTensors());
  }

  Progress take_steps(std::optional<RunLog>& log) {
    FitOptions options = recipe_.settings.fit_options(device_, job_->ranks);
    options.batch = feeding_.batch;
    Checkpoint kept =
        resumed_ ? *resumed_
                 : Checkpoint{.validation_fingerprint = data_.given_validation.fingerprint(),
                              .names_fingerprint = names_fingerprint(data_)};
    kept.model = model_;
    kept.model.network = whole_network_;
    options.callback = [&](const Progress& progress) {
      if (kept.first_loss == 0) kept.first_loss = std::fmax(progress.loss, 1);
      require_no_explosion(progress, kept.first_loss);
      const bool goes_on = job_->on_progress(progress);
      if (log) log->add(progress);
      scorer_.watch(progress);
      return goes_on && !has_lost_too_many(feeding_.feed->lost().count);
    };
    const auto keep = [&](const LoopState& state) {
      kept.state = state;
      std::ranges::copy(scorer_.best_tensors(), std::back_inserter(kept.state.tensors));
      if (log) kept.log = log->text();
      if (leads()) save_checkpoint(job_->checkpoint(), kept);
    };
    job_->on_start();
    announce();
    const auto replace_earlier_run = [&] {
      if (job_->log) {
        log.emplace(
            leads() ? job_->log : std::nullopt, [&] { return scorer_.validate(); }, kept.log);
      }
      if (job_->overwrite) files_.drop_checkpoint();
    };
    Checkpoints checkpoints{
        .on_planned = replace_earlier_run, .keep = keep, .seconds = job_->checkpoint_every};
    if (resumed_) checkpoints.start = resumed_->state;
    // Or a kill would leave an older model looking like this run's result.
    checkpoints.keeps_at_once = !resumed_ && std::filesystem::exists(job_->output);
    try {
      return run_steps(*model_.network, *feeding_.feed, objective_, options, checkpoints);
    } catch (const Error&) {
      // One step is not worth keeping, and its checkpoint would block the next attempt.
      if (checkpoints.keeps_at_once && kept.state.step == 1) files_.drop_checkpoint();
      throw;
    }
  }

  /// A few lost pictures change little, but a disk that has gone would leave nothing to learn.
  [[nodiscard]] bool has_lost_too_many(int64_t count) const {
    return count > std::max<int64_t>(data_.train.count() / 20, 1);
  }

  void report_lost_samples(const Progress& progress) {
    const LostSamples own = feeding_.feed->lost();
    const int64_t count = std::ranges::max(gather_values(job_->ranks, "lost samples", own.count));
    if (count == 0) return;
    const std::string reason = std::ranges::max(gather(job_->ranks, "lost sample", own.reason));
    const std::string loss = fmt::format("{} went missing during the run ({})",
                                         counted(count, "training sample"), reason);
    if (progress.step < progress.steps && has_lost_too_many(count))
      fail("{}; put them back, and give --resume to go on from {}", loss,
           job_->checkpoint().string());
    warn(loss + ", and others stood in");
  }

  void say(const std::string& topic, const std::string& line) {
    if (std::ranges::count(facts_, std::pair(topic, line)) > 0) return;
    facts_.emplace_back(topic, line);
    job_->say(topic, line);
  }
  void warn(const std::string& line) { say("warning", line); }

  void announce() {
    for (const auto& [topic, line] : describe_run(data_, model_, recipe_.settings, feeding_))
      say(topic, line);
    if (has_new_head_) {
      say("head", fmt::format("new, for {}: {}", counted(model_.outputs(), "output"),
                              fmt::join(head_of(*model_.network), " and ")));
    }
    if (resumed_) {
      say("resume",
          fmt::format("from step {} of {}", resumed_->state.step, job_->checkpoint().string()));
    }
    const bool is_from_scratch = !resumed_ && !goes_on_ && !recipe_.settings.weights;
    if (const auto hint = is_from_scratch ? suggest_fine_tuning(data_, model_) : std::nullopt)
      say("hint", *hint);
    if (!is_alone()) say("ranks", describe_ranks(job_->ranks, recipe_.settings, feeding_));
    if (const auto binding = warn_of_binding(job_->ranks)) warn(*binding);
    const bool fell_back = job_->device == "auto" && device_ == Device::cpu();
    if (const auto reason = fell_back ? why_the_gpu_is_unused() : std::nullopt) warn(*reason);
    if (const auto shrinking = warn_of_shrinking(data_, model_)) warn(*shrinking);
    for (const std::string& warning : warnings_) warn(warning);
  }

  void write_records(RunLog& log, const TrainingResult& result, Examples& examples) {
    log.finish(result.progress, result.evaluation);
    if (!log.is_written()) warn("the log could not be written in full");
    if (!job_->report) return;
    if (!is_alone()) scorer_.validate_alone(examples);
    Report report{
        job_->output.filename().string(), facts_, log.epochs(), result.evaluation, examples,
        fit_to_hand_on(model_).recipe};
    if (result.test) report.facts.emplace_back("test", result.test->summary());
    report.facts.emplace_back("time", fmt::format("{:.1f} s of training", result.progress.seconds));
    files_.write_report(std::move(report), recipe_.settings);
  }

  const TrainingJob* job_;
  Device device_;
  TrainingData data_;
  Recipe recipe_;
  bool has_new_head_ = false;
  Model model_;
  std::shared_ptr<Network> whole_network_;
  /// Held back until the run is known to start, so that a refusal is one line.
  Warnings warnings_;
  /// Whether it starts from a model.
  bool goes_on_ = false;
  const Checkpoint* resumed_ = nullptr;
  RunFiles files_;
  RunScorer scorer_;
  Feeding feeding_;
  Objective objective_;

  Facts facts_;
};

}  // namespace

TrainingResult start_run(const TrainingJob& job, TrainingData data,
                         const std::optional<Model>& earlier, Device device) {
  return Run(job, std::move(data), earlier, device).train();
}

TrainingResult resume_run(const TrainingJob& job, TrainingData data, const Resumption& resumption,
                          Device device) {
  resumption.require_same(data);
  const Model& model = resumption.checkpoint.model;
  if (!resumption.is_finished) return Run(job, std::move(data), resumption, device).train();
  job.say("resume", fmt::format("the run of {} has finished already, so nothing is written",
                                job.output.string()));
  if (resumption.recipe.settings.keep_best == true && data.split == "test")
    prepare_to_choose(data, resumption.recipe.settings);
  return {.outcome = TrainingResult::Outcome::found_finished,
          .device = device,
          .task = model.task,
          .evaluation = RunScorer(job, model, data, device).validate()};
}

}  // namespace convoy::detail
