#include "train/job.hpp"

#include <algorithm>
#include <cmath>
#include <future>

#include "data/tables/table_samples.hpp"
#include "graph/backend.hpp"
#include "graph/errors.hpp"
#include "graph/launcher.hpp"
#include "graph/ranks.hpp"
#include "model/head.hpp"
#include "model/model_file.hpp"
#include "model/open_model.hpp"
#include "model/pretrained.hpp"
#include "train/agreement.hpp"
#include "train/announcement.hpp"
#include "train/defaults.hpp"
#include "train/new_model.hpp"
#include "train/objective.hpp"
#include "train/run_log.hpp"
#include "train/scoring/evaluate.hpp"
#include "train/starting_model.hpp"
#include "train/task_data.hpp"

namespace convoy::detail {
namespace {

void check_outputs(const TrainingJob& job) {
  if (is_named_like_a_table(job.output) || is_named_like_a_picture(job.output)) {
    fail<UsageError>("{} is named like data, and -o names the model to write", job.output.string());
  }
  if (is_named_like_onnx(job.output))
    fail<UsageError>(
        "train does not write ONNX; name the model .safetensors, and then use convoy export");
  const std::vector<Path> outputs = job.outputs();
  for (auto output = outputs.begin(); output != outputs.end(); ++output) {
    require_writable(*output);
    if (job.recipe.settings.weights) require_distinct(*output, *job.recipe.settings.weights);
    if (std::any_of(outputs.begin(), output, [&](const Path& other) {
          return std::filesystem::weakly_canonical(std::filesystem::absolute(other)) ==
                 std::filesystem::weakly_canonical(std::filesystem::absolute(*output));
        })) {
      fail<UsageError>("the model, the report and the log need different names, and two are {}",
                       output->string());
    }
  }
}

void require_data_kept(const Path& output, const TrainingData& data) {
  if (std::error_code ignored; !std::filesystem::exists(output, ignored)) return;
  for (const Path& file : data.files) require_distinct(output, file);
  for (const PictureSet* set : {&data.train.pictures, &data.train.paired, &data.validation.pictures,
                                &data.validation.paired}) {
    for (int64_t i = 0; !set->is_array() && i < set->count(); ++i)
      require_distinct(output, set->name(i));
  }
}

void require_shift_fits(const Recipe& recipe, const TrainingData& data) {
  const int64_t shift = recipe.settings.augment.shift;
  const std::optional<Size2>& size = recipe.settings.size;
  if (size && shift >= std::ranges::max(*size)) {
    recipe.given.rethrow(
        {"augment.shift", fmt::format("a shift of {} moves a {} picture out of its frame", shift,
                                      fmt::join(*size, "x"))});
  }
  if (shift > 0 && data.scale > 1 && !data.train.paired.empty()) {
    recipe.given.rethrow({"augment.shift", "pairs of different sizes cannot be shifted"});
  }
}

/// One run, from its data to its files.
class Run {
 public:
  Run(const TrainingJob& job, TrainingData data, const std::optional<Model>& earlier, Device device)
      : job_(&job),
        device_(device),
        data_(std::move(data)),
        recipe_(choose_recipe(job.recipe, data_, earlier)),
        model_(prepare_model(recipe_, data_, earlier, device)),
        warnings_(data_.warnings),
        goes_on_(earlier.has_value()),
        has_new_head_(earlier && needs_new_head(*earlier, data_, recipe_.settings)) {
    Settings& settings = recipe_.settings;
    require_shift_fits(recipe_, data_);
    if (has_classes(model_.task) && !settings.balance)
      settings.balance = is_skewed(class_counts(), model_.task);
    feeding_ = make_feeding(model_, data_, settings, device, job.ranks, warnings_);
    suit_to_length(settings, job.recipe, data_, feeding_.feed->sampler().steps_in_epoch(),
                   goes_on_);
    model_.recipe = recipe_.to_toml();

    const bool is_from_weights = earlier && !recipe_.model_file();
    if (settings.weights && !is_from_weights)
      load_weights(*settings.weights, *model_.network, warnings_);
    objective_ = make_objective(model_, data_, settings, device);
    if (settings.freeze) model_.network->freeze_through(*settings.freeze);
    check_validation_data();
    check_shares();
  }

  TrainingResult train() {
    FitOptions options = recipe_.settings.fit_options(device_, job_->ranks);
    std::optional<RunLog> log;
    if (job_->log) log.emplace(leads() ? job_->log : std::nullopt, [&] { return validate(); });
    options.callback = [&](const Progress& progress) {
      job_->on_progress(progress);
      if (log) log->add(progress);
      return true;
    };
    announce();
    const Progress progress = run_steps(*model_.network, *feeding_.feed, objective_, options);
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
    if (leads()) save_model(job_->output, model_);
    if (leads() && log) write_records(*log, progress, report);
    return {device_, model_.task, progress, report.evaluation};
  }

 private:
  [[nodiscard]] bool leads() const { return job_->ranks.rank() == 0; }
  [[nodiscard]] bool is_alone() const { return job_->ranks.size() == 1; }

  [[nodiscard]] std::vector<int64_t> class_counts() const {
    return model_.task == Task::segment ? data_.train.masks.tally(model_.masks).pixels
                                        : data_.train.labels.counts();
  }

  void check_shares() {
    const int64_t idle = job_->ranks.size() - feeding_.feed->sampler().reads();
    if (idle <= 0) return;
    const std::string cause = fmt::format("a batch of {} leaves {} without samples", feeding_.batch,
                                          counted(idle, "rank"));
    if (recipe_.settings.local_batch_norm)
      fail<UsageError>("{}, which --local-batch-norm cannot have", cause);
    warnings_.push_back(cause);
  }

  /// So that what would stop the evaluation stops the run before it starts.
  void check_validation_data() {
    const Samples& samples = data_.validation;
    if (model_.table) (void)model_.table->encode(samples.table, warnings_);
    if (model_.task == Task::classify) keep_known_classes(samples, model_.names, warnings_);
    if (model_.task == Task::regress)
      require_numbers(samples, model_.outputs(), "the validation data");
    if (model_.task == Task::segment) check_masks();
    if (!samples.pictures.empty()) (void)model_.preprocessing.frame(samples.pictures, 0);
    if (const auto range = model_.preprocessing.warn_of_range(samples.pictures))
      warnings_.push_back(*range);
  }

  void check_masks() {
    const std::string classes = list_some(model_.masks.class_names());
    if (data_.train.masks.tally(model_.masks).unknown > 0) {
      fail("the masks have values besides those of the model's classes, {}", classes);
    }
    const MaskCensus::Tally scored = data_.validation.masks.tally(model_.masks);
    if (std::ranges::max(scored.pixels) == 0)
      fail("no validation mask has one of the training masks' values, {}", classes);
    if (scored.unknown > 0) {
      warnings_.push_back(
          fmt::format("the validation masks have values besides the training masks', {}", classes));
    }
    std::ranges::copy(data_.train.masks.doubts(), std::back_inserter(warnings_));
  }

  /// A file may go bad during a run, and that must not cost the model.
  Evaluation validate_or_save(Examples& examples) const {
    try {
      return job_->report && is_alone() ? validate_alone(examples) : validate();
    } catch (const Error& error) {
      fail_together(job_->ranks, [&] {
        if (leads()) save_model(job_->output, model_);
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
    const bool is_from_scratch = !goes_on_ && !recipe_.settings.weights;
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
  Model model_;
  /// Held back until the run is known to start, so that a refusal is one line.
  Warnings warnings_;
  bool goes_on_;
  bool has_new_head_;
  Feeding feeding_;
  Objective objective_;
  Facts facts_;
};

/// "auto" and "cuda" mean each rank's own GPU.
Device device_of(const TrainingJob& job) {
  if (job.device != "auto" && job.device != "cuda") return Device::parse(job.device);
  const Device own = job.ranks.device();
  return own == Device::cpu() ? Device::parse(job.device) : own;
}

}  // namespace

std::vector<Path> TrainingJob::outputs() const {
  std::vector<Path> paths{output};
  if (report) paths.push_back(*report);
  if (log) paths.push_back(*log);
  return paths;
}

TrainingResult run_training(const TrainingJob& job) {
  if (job.ranks.rank() == 0) check_outputs(job);
  require_same_request(job);
  // What needs no started device is checked before the data is read, which may take long.
  if (job.device != "auto") uses_bfloat16(job.recipe.settings.precision, Device::parse(job.device));
  Warnings of_model;
  std::optional<Model> earlier;
  std::future<TrainingData> loading = std::async(std::launch::async, [&] {
    earlier = open_starting_model(job.recipe, Device::cpu(), of_model);
    for (const Path& output : earlier ? job.outputs() : std::vector<Path>{})
      earlier->require_kept_by(output);
    return load_training_data(job.data, job.recipe, earlier, job.ranks);
  });
  const Device device = device_of(job);
  backend_of(device);
  uses_bfloat16(job.recipe.settings.precision, device);
  TrainingData data = loading.get();
  require_same_data(data, job.ranks);
  for (const Path& output : job.outputs()) require_data_kept(output, data);
  std::ranges::copy(of_model, std::back_inserter(data.warnings));
  if (earlier && device != Device::cpu()) earlier->network->move_to(device);
  return Run(job, std::move(data), earlier, device).train();
}

}  // namespace convoy::detail
