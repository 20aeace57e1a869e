#include "train/run.hpp"

#include <algorithm>
#include <cmath>

#include "base/clock.hpp"
#include "base/errors.hpp"
#include "graph/backend.hpp"
#include "graph/ranks.hpp"
#include "model/model.hpp"
#include "nn/analysis/head.hpp"
#include "train/announcement.hpp"
#include "train/resumption.hpp"
#include "train/run_log.hpp"
#include "train/run_scorer.hpp"
#include "train/starts.hpp"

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

/// Without a callback.
FitOptions fit_options_of(const Settings& settings, const Communicator& ranks) {
  return {.epochs = std::max<int64_t>(settings.epochs, 1),
          .steps = settings.steps,
          .batch = settings.batch,
          .optimizer = rule_of(settings, settings.lr),
          .limits = {settings.max_gradient_norm, settings.weight_clip},
          .average_decay = settings.average_decay,
          .warmup = settings.warmup,
          .decay = settings.decay,
          .seed = static_cast<uint64_t>(settings.seed),
          .compile = {settings.precision == PrecisionName::bf16, settings.deterministic, ranks,
                      settings.local_batch_norm}};
}

/// The names of the parameters that follow a backbone, or else of the last layer's.
std::vector<std::string> head_parameters(const Network& network, HeadName head) {
  if (head == HeadName::linear) return head_of(network);
  std::vector<std::string> names;
  for (const auto& [name, tensor] : network.parameters()) {
    if (name.starts_with(fmt::format("{}.", name_of(head)))) names.push_back(name);
  }
  return names;
}

/// Whether the run picks weights or thresholds by samples that do not train.
bool makes_choices(const RunPlan& plan, const TrainingData& data) {
  constexpr int64_t enough_to_spare = 100;
  return plan.settings.keep_best || (plan.model.task->traits().calibrates &&
                                     (data.split != "test" || !plan.model.task->takes_steps() ||
                                      data.train.count() >= enough_to_spare));
}

TrainingData with_all_parts(TrainingData data, const RunPlan& plan) {
  if (makes_choices(plan, data)) prepare_to_choose(data);
  finish_record(data);
  if (const int64_t copies = data.given_validation.count() - data.validation.count(); copies > 0)
    data.warnings.push_back(describe_copies(copies, data.split));
  return data;
}

class Run {
 public:
  Run(const TrainingJob& job, const RunPlan& plan, TrainingData data, const Machine& machine,
      const Checkpoint* resumed)
      : job_(&job),
        plan_(&plan),
        settings_(plan.settings),
        device_(machine.device),
        data_(with_all_parts(std::move(data), plan)),
        warnings_(data_.warnings),
        model_(build_model(plan, device_, warnings_)),
        resumed_(resumed),
        files_(job),
        scorer_(model_, data_, machine) {
    model_.hold_out = data_.hold_out;
    if (model_.task->takes_steps()) prepare_steps();
    check_validation_data();
  }

  TrainingResult train() {
    std::optional<RunLog> log;
    const Progress progress = model_.task->takes_steps() ? take_steps(log) : fit_at_once(log);
    if (feeding_.feed) report_lost_samples(progress);
    if (progress.step < progress.steps) {
      gather(job_->ranks, "checkpoint");  // a launcher may end them all once one has left
      return {TrainingResult::Outcome::stopped, device_, progress};
    }
    feeding_.feed.reset();
    if (progress.skipped_steps > 0) {
      warn(fmt::format("{} steps were skipped, as they were not finite", progress.skipped_steps));
    }

    Examples examples;
    TrainingResult result =
        scorer_.finish(progress, files_, job_->report && is_alone() ? &examples : nullptr,
                       std::bind_front(&Run::say, this));
    if (leads() && log) write_records(*log, result, examples);
    files_.drop_checkpoint();
    return result;
  }

 private:
  [[nodiscard]] bool leads() const { return job_->ranks.rank() == 0; }
  [[nodiscard]] bool is_alone() const { return job_->ranks.size() == 1; }

  void prepare_steps() {
    feeding_ = make_feeding(model_, data_, settings_, device_, job_->ranks, warnings_);
    const Network& network = *model_.network;
    // The objective takes a last activation off the network, and a resumed run must find it again.
    whole_network_ = std::make_shared<Network>(network.nodes(), network.output(), network.state(),
                                               network.trainable());
    objective_ = whole(*model_.task).objective(model_, *plan_, data_, device_);
    start_convolutions(model_, *plan_, data_.train);
    if (!settings_.freeze.empty()) model_.network->freeze_through(settings_.freeze);
    if (settings_.stochastic_depth > 0) model_.network->drop_branches(settings_.stochastic_depth);
    if (settings_.head_lr > 0) give_head_its_rate();
    check_shares();
    if (settings_.keep_best && data_.choosing())
      scorer_.keep_best_weights(settings_, resumed_ ? resumed_->state.tensors : nn::NamedTensors());
  }

  void give_head_its_rate() {
    const std::vector<std::string> head = head_parameters(*model_.network, settings_.head);
    for (const auto& [name, tensor] : model_.network->parameters()) {
      if (std::ranges::count(head, name) > 0)
        objective_.rate_factors.emplace_back(tensor, settings_.head_lr / settings_.lr);
    }
  }

  /// Whether the model can be scored on it.
  void check_validation_data() {
    const Samples& samples = data_.validation;
    if (model_.table) (void)model_.table->encode(samples.table, warnings_);
    whole(*model_.task).check(*plan_, data_, warnings_);
    if (!samples.pictures.empty()) (void)model_.preprocessing.frame(samples.pictures, 0);
    model_.preprocessing.check_range(samples.pictures, warnings_);
  }

  /// Whether a batch has samples for every rank.
  void check_shares() {
    const int64_t idle = job_->ranks.size() - feeding_.feed->sampler().reads();
    if (idle <= 0) return;
    const std::string cause = fmt::format("a batch of {} leaves {} without samples", feeding_.batch,
                                          counted(idle, "rank"));
    if (settings_.local_batch_norm)
      fail<UsageError>("{}, which --local-batch-norm cannot have", cause);
    warnings_.push_back(cause);
  }

  Progress take_steps(std::optional<RunLog>& log) {
    FitOptions options = fit_options_of(settings_, job_->ranks);
    options.batch = feeding_.batch;
    Checkpoint kept =
        resumed_ ? *resumed_
                 : Checkpoint{.validation_fingerprint = data_.given_validation.fingerprint(),
                              .names_fingerprint = names_fingerprint(data_),
                              .weights_checksum = checksum_of_weights(settings_.weights)};
    kept.model = model_;
    kept.model.network = whole_network_;
    options.callback = [&](const Progress& progress) {
      if (kept.first_loss == 0) kept.first_loss = std::fmax(progress.loss, 1);
      require_no_explosion(progress, kept.first_loss);
      const bool goes_on = job_->on_progress(progress);
      if (log) log->add(progress);
      scorer_.watch(progress);
      if (settings_.realistic && job_->report && leads()) scorer_.take_snapshot(progress);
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
      if (job_->log_file()) {
        log.emplace(
            leads() ? job_->log_file() : std::nullopt, [&] { return scorer_.validate(); },
            kept.log);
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

  /// It counts pictures as its steps, and is too short for checkpoints. Each rank does all of it.
  Progress fit_at_once(std::optional<RunLog>& log) {
    announce();
    if (job_->log_file()) log.emplace(leads() ? job_->log_file() : std::nullopt, nullptr, "");
    const Clock::time_point start = Clock::now();
    Progress progress{.steps = data_.train.count(), .epoch = 1, .epochs = 1};
    whole(*model_.task).fit(model_, data_.train, device_, [&](int64_t done, double loss) {
      progress.step = done;
      progress.loss = loss;
      progress.seconds = seconds_since(start);
      progress.ends_epoch = done == progress.steps;
      return job_->on_progress(progress);
    });
    return progress;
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
    for (const auto& [topic, line] : describe_run(data_, model_, *plan_, feeding_, device_))
      say(topic, line);
    if (plan_->has_new_head && feeding_.feed) {
      const std::vector<std::string> parts =
          settings_.head == HeadName::linear ? head_of(*model_.network)
                                             : std::vector{std::string(name_of(settings_.head))};
      say("head",
          fmt::format("new, for {}: {}",
                      model_.task->finds_boxes() ? "boxes" : counted(model_.outputs(), "output"),
                      fmt::join(parts, " and ")));
    }
    if (resumed_) {
      say("resume",
          fmt::format("from step {} of {}", resumed_->state.step, job_->checkpoint().string()));
    }
    const bool is_from_scratch = !plan_->model.network && settings_.weights.empty();
    if (const auto hint = is_from_scratch ? suggest_fine_tuning(data_, model_) : std::nullopt)
      say("hint", *hint);
    if (!is_alone() && feeding_.feed)
      say("ranks", describe_ranks(job_->ranks, settings_, feeding_));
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
    examples.snapshots = scorer_.snapshots_up_to(examples);
    Report report{
        job_->output.filename().string(), facts_, log.epochs(), result.evaluation, examples,
        fit_to_hand_on(model_).recipe};
    if (result.test) report.facts.emplace_back("test", result.test->summary());
    report.facts.emplace_back("time", fmt::format("{:.1f} s of training", result.progress.seconds));
    files_.write_report(std::move(report), settings_);
  }

  const TrainingJob* job_;
  const RunPlan* plan_;
  const Settings& settings_;
  Device device_;
  const TrainingData data_;
  /// Held back until the run is known to start, so that a refusal is one line.
  Warnings warnings_;
  Model model_;
  std::shared_ptr<Network> whole_network_;
  const Checkpoint* resumed_;
  RunFiles files_;
  RunScorer scorer_;
  Feeding feeding_;
  Objective objective_;

  Facts facts_;
};

}  // namespace

TrainingResult execute_run(const TrainingJob& job, const RunPlan& plan, TrainingData data,
                           const Machine& machine, const Checkpoint* resumed) {
  return Run(job, plan, std::move(data), machine, resumed).train();
}

TrainingResult score_finished_run(const TrainingJob& job, const RunPlan& plan, TrainingData data,
                                  const Machine& machine) {
  job.say("resume", fmt::format("the run of {} has finished already, so nothing is written",
                                job.output.string()));
  if (data.split == "test" && makes_choices(plan, data)) prepare_to_choose(data);
  Model model = plan.model;
  return {.outcome = TrainingResult::Outcome::found_finished,
          .device = machine.device,
          .evaluation = RunScorer(model, data, machine).validate()};
}

}  // namespace convoy::detail
