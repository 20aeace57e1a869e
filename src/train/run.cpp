#include "train/run.hpp"

#include <algorithm>
#include <cmath>

#include "graph/backend.hpp"
#include "graph/errors.hpp"
#include "graph/launcher.hpp"
#include "graph/ranks.hpp"
#include "model/head.hpp"
#include "model/model_file.hpp"
#include "model/pretrained.hpp"
#include "train/announcement.hpp"
#include "train/defaults.hpp"
#include "train/new_model.hpp"
#include "train/objective.hpp"
#include "train/run_checks.hpp"
#include "train/run_log.hpp"
#include "train/scoring/evaluate.hpp"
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
        warnings_(data_.warnings),
        goes_on_(earlier.has_value()) {
    Settings& settings = recipe_.settings;
    require_shift_fits(recipe_, data_);
    if (has_classes(model_.task) && !settings.balance)
      settings.balance = is_skewed(class_counts(), model_.task);
    feeding_ = make_feeding(model_, data_, settings, device, job.ranks, warnings_);
    suit_to_length(settings, job.recipe, data_, feeding_.feed->sampler().steps_in_epoch(),
                   goes_on_);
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
        warnings_(data_.warnings),
        resumed_(&resumption.checkpoint) {
    feeding_ = make_feeding(model_, data_, recipe_.settings, device, job.ranks, warnings_);
    prepare_step();
  }

  TrainingResult train() {
    std::optional<RunLog> log;
    const Progress progress = take_steps(log);
    if (progress.step < progress.steps) {
      gather(job_->ranks, "checkpoint");  // a launcher may end them all once one has left
      return {TrainingResult::Outcome::stopped, device_, model_.task, progress};
    }
    feeding_.feed.reset();
    if (progress.skipped_steps > 0) {
      warn(fmt::format("{} steps were skipped, as they were not finite", progress.skipped_steps));
    }

    Report report{.title = job_->output.filename().string(), .recipe = model_.recipe};
    report.evaluation = validate_or_save(report.examples);
    report.evaluation.unreadable = data_.unreadable;
    if (!std::isfinite(report.evaluation.loss)) {
      fail("training diverged: the model's scores are not finite; try a lower learning rate");
    }
    for (const std::string& warning : report.evaluation.warnings) warn(warning);
    if (leads()) save();
    if (leads() && log) write_records(*log, progress, report);
    if (leads()) drop_checkpoint();
    return {TrainingResult::Outcome::trained, device_, model_.task, progress, report.evaluation};
  }

 private:
  [[nodiscard]] bool leads() const { return job_->ranks.rank() == 0; }
  [[nodiscard]] bool is_alone() const { return job_->ranks.size() == 1; }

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
  }

  Progress take_steps(std::optional<RunLog>& log) {
    FitOptions options = recipe_.settings.fit_options(device_, job_->ranks);
    options.batch = feeding_.batch;
    Checkpoint kept = resumed_
                          ? *resumed_
                          : Checkpoint{.validation_fingerprint = data_.validation.fingerprint(),
                                       .names_fingerprint = names_fingerprint(data_)};
    kept.model = model_;
    kept.model.network = whole_network_;
    options.callback = [&](const Progress& progress) {
      if (kept.first_loss == 0) kept.first_loss = std::fmax(progress.loss, 1);
      require_no_explosion(progress, kept.first_loss);
      const bool goes_on = job_->on_progress(progress);
      if (log) log->add(progress);
      return goes_on;
    };
    const auto keep = [&](const LoopState& state) {
      kept.state = state;
      if (log) kept.log = log->text();
      if (leads()) save_checkpoint(job_->checkpoint(), kept);
    };
    job_->on_start();
    announce();
    const auto replace_earlier_run = [&] {
      if (job_->log) {
        log.emplace(leads() ? job_->log : std::nullopt, [&] { return validate(); }, kept.log);
      }
      if (leads() && job_->overwrite) drop_checkpoint();
    };
    Checkpoints checkpoints{
        .on_planned = replace_earlier_run, .keep = keep, .seconds = job_->checkpoint_every};
    if (resumed_) checkpoints.start = resumed_->state;
    // Or a kill would leave an older model looking like this run's result.
    checkpoints.keeps_at_once = !resumed_ && std::filesystem::exists(job_->output);
    return run_steps(*model_.network, *feeding_.feed, objective_, options, checkpoints);
  }

  void save() const { save_model(job_->output, model_); }

  void drop_checkpoint() const {
    std::error_code error;
    std::filesystem::remove(job_->checkpoint(), error);
    if (error)
      fail<FileError>("cannot remove {}: {}", job_->checkpoint().string(), error.message());
  }

  [[nodiscard]] std::vector<int64_t> class_counts() const {
    return model_.task == Task::segment ? data_.train.masks.tally(model_.masks).pixels
                                        : data_.train.labels.counts();
  }

  /// A file may go bad during a run, and that must not cost the model.
  Evaluation validate_or_save(Examples& examples) const {
    try {
      return job_->report && is_alone() ? validate_alone(examples) : validate();
    } catch (const Error& error) {
      fail_together(job_->ranks, [&] {
        if (leads()) save();
      });
      fail("the model is written, but cannot be scored: {}", error.what());
    }
  }

  [[nodiscard]] Evaluation validate() const {
    return evaluate_together(model_, device_, data_.validation, data_.split, job_->ranks);
  }
  Evaluation validate_alone(Examples& examples) const {
    return evaluate(model_, device_, {data_.validation}, data_.split, &examples);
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

  void write_records(RunLog& log, const Progress& progress, Report& report) {
    log.finish(progress, report.evaluation);
    if (!log.is_written()) warn("the log could not be written in full");
    if (!job_->report) return;
    if (!is_alone()) validate_alone(report.examples);
    report.facts = facts_;
    report.facts.emplace_back("time", fmt::format("{:.1f} s of training", progress.seconds));
    report.epochs = log.epochs();
    write_file(*job_->report, render_report(report));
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
  return {.outcome = TrainingResult::Outcome::found_finished,
          .device = device,
          .task = model.task,
          .evaluation = evaluate_together(model, device, data.validation, data.split, job.ranks)};
}

}  // namespace convoy::detail
