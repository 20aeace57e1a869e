// The public functions of convoy/train.hpp, over the training job.
#include "convoy/train.hpp"
#include <nlohmann/json.hpp>
#include "base/errors.hpp"
#include "data/layouts/array_samples.hpp"
#include "tasks/metrics/evaluation.hpp"
#include "train/job.hpp"

namespace convoy {

using namespace detail;

namespace {

std::optional<Path> unless_empty(const Path& path) {
  return path.empty() ? std::nullopt : std::optional(path);
}

PartReader reader_of(Part part, const std::string& role, const Tensor& inputs,
                     const Tensor& targets) {
  return {part, "arrays", {role + "inputs"}, [=](const ReadOptions& options) {
            Samples samples = samples_of({role + "inputs", inputs}, options.input_levels);
            if (targets.defined() && options.targets != TargetKind::none)
              add_targets(samples, {role + "targets", targets}, options, false);
            return samples;
          }};
}

TrainResult run_job(TrainingJob job, const TrainOptions& options) {
  job.report = unless_empty(options.report);
  job.log = unless_empty(options.log);
  job.request =
      read_request(unless_empty(options.recipe), parse_recipe(options.settings, "settings"));
  if (options.device) job.device = to_string(*options.device);
  job.checkpoint_every = options.checkpoint_every;
  job.resume = options.resume;
  job.overwrite = options.overwrite;
  job.force = options.force;
  if (options.say) job.say = options.say;
  if (options.callback) job.on_progress = options.callback;

  const TrainingResult done = run_training(job);
  TrainResult result{done.outcome != TrainingResult::Outcome::stopped, done.device, done.progress};
  if (!result.finished) return result;
  const auto add_scores = [&](const std::string& prefix, const Evaluation& evaluation) {
    const nlohmann::ordered_json scores = evaluation.to_json();
    for (const auto& [key, value] : scores.items()) {
      if (value.is_number()) result.scores[prefix + key] = value.template get<double>();
    }
  };
  result.metric = done.evaluation.metric.key;
  add_scores("", done.evaluation);
  if (done.test) add_scores("test_", *done.test);
  return result;
}

}  // namespace

TrainResult train(const std::filesystem::path& data, const std::filesystem::path& model,
                  const TrainOptions& options) {
  return run_job({.data = data, .output = model}, options);
}

TrainResult train(const Arrays& data, const std::filesystem::path& model,
                  const TrainOptions& options) {
  if (!data.inputs.defined()) fail<UsageError>("train: there are no inputs");
  PartReaders parts{reader_of(Part::train, "", data.inputs, data.targets)};
  if (data.validation_inputs.defined()) {
    parts.push_back(
        reader_of(Part::val, "validation ", data.validation_inputs, data.validation_targets));
  }
  return run_job({.data = "the data", .arrays = parts, .output = model}, options);
}

}  // namespace convoy
