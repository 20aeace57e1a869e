#include "train/job.hpp"

#include <algorithm>
#include <future>
#include <list>

#include "base/errors.hpp"
#include "data/tables/table_samples.hpp"
#include "graph/backend.hpp"
#include "model/open_model.hpp"
#include "model/outputs.hpp"
#include "train/agreement.hpp"
#include "train/default_backbone.hpp"
#include "train/inputs.hpp"
#include "train/run.hpp"

namespace convoy::detail {
namespace {

std::vector<Path> files_written_by(const TrainingJob& job) {
  std::vector<Path> files = job.outputs();
  files.push_back(job.checkpoint());
  return files;
}

void check_output_names(const TrainingJob& job) {
  if (is_named_like_a_table(job.output) || is_named_like_a_picture(job.output)) {
    fail<UsageError>("{} is named like data, and -o names the model to write", job.output.string());
  }
  if (is_named_like_onnx(job.output))
    fail<UsageError>(
        "train does not write ONNX; name the model .safetensors, and then use convoy export");
  const std::vector<Path> outputs = files_written_by(job);
  for (auto output = outputs.begin(); output != outputs.end(); ++output) {
    require_writable(*output);
    if (std::any_of(outputs.begin(), output, [&](const Path& other) {
          return std::filesystem::weakly_canonical(std::filesystem::absolute(other)) ==
                 std::filesystem::weakly_canonical(std::filesystem::absolute(*output));
        })) {
      fail<UsageError>(
          "the model, its checkpoint, the report and the log need different names, and two are {}",
          output->string());
    }
  }
}

std::list<OutputClaim> claim_outputs(const TrainingJob& job) {
  std::list<OutputClaim> claims;
  if (job.ranks.rank() > 0) return claims;
  check_output_names(job);
  claims.emplace_back(job.output, Role::model, job.force);
  // One that is to be resumed is read first, which says best what is wrong with it.
  claims.emplace_back(job.checkpoint(), Role::checkpoint, job.force || job.resume);
  if (job.report) claims.emplace_back(*job.report, Role::report, job.force);
  if (job.log_file()) claims.emplace_back(*job.log_file(), Role::log, job.force);
  return claims;
}

/// "auto" and "cuda" mean each rank's own GPU.
Device device_of(const TrainingJob& job) {
  if (job.device != "auto" && job.device != "cuda") return Device::parse(job.device);
  const Device own = job.ranks.device();
  return own == Device::cpu() ? Device::parse(job.device) : own;
}

}  // namespace

std::optional<Path> TrainingJob::log_file() const {
  return log || !report ? log : Path(*report).replace_extension(".log.jsonl");
}

std::vector<Path> TrainingJob::outputs() const {
  std::vector<Path> paths{output};
  if (report) paths.push_back(*report);
  if (log_file()) paths.push_back(*log_file());
  return paths;
}

TrainingResult run_training(const TrainingJob& job) {
  if (job.resume && job.overwrite) fail<UsageError>("give --resume or --overwrite, not both");
  if (!(job.checkpoint_every >= 0))
    fail<UsageError>("--checkpoint-every must be 0 or more, not {}", job.checkpoint_every);

  const ReplacedFiles replaced(files_written_by(job));
  replaced.require_kept(job.request.given.files);
  if (const auto weights = job.request.weights_file()) replaced.require_kept(*weights);
  replaced.require_kept(job.data);
  const std::list<OutputClaim> claims = claim_outputs(job);
  const std::optional<Resumption> resumption = find_resumption(job);
  Request request = resumption ? resumption->request : job.request;
  require_same_request(request, resumption.has_value(), job.log_file().has_value(), job.ranks);
  // What needs no started device is checked before the data is read, which may take long.
  if (job.device != "auto") uses_bfloat16(request.chosen.precision, Device::parse(job.device));
  Warnings of_model;
  Start start;
  std::future<TaskData> loading = std::async(std::launch::async, [&] {
    start = resumption
                ? Start{resumption->checkpoint.model, resumption->checkpoint.model.hold_out, true}
                : open_start(request, of_model);
    if (start.model) replaced.require_kept(start.model->files);
    if (start.backbone) replaced.require_kept(start.backbone->classifier.files);
    const DataSource source =
        job.arrays.empty() ? open_data(job.data, request, start) : DataSource(job.data, job.arrays);
    return load_training_data(source, request, start, job.ranks);
  });
  const Machine machine{device_of(job), job.ranks};
  backend_of(machine.device);
  uses_bfloat16(request.chosen.precision, machine.device);
  auto [task, data] = loading.get();
  require_same_data(data, job.ranks);
  replaced.require_kept(data.files);
  for (const SurveyedSamples* part : {&data.train, &data.given_validation}) {
    replaced.require_kept(part->pictures);
    replaced.require_kept(part->paired);
  }
  std::ranges::copy(of_model, std::back_inserter(data.warnings));
  const Model* earlier = start.model ? &*start.model : nullptr;
  if (earlier && machine.device != Device::cpu()) earlier->network->move_to(machine.device);

  if (resumption) resumption->require_same(data);
  if (!earlier && !start.backbone)
    start.backbone = fetch_start(job, request, *task, data, machine.device);
  const Pretrained* backbone = start.backbone ? &*start.backbone : nullptr;
  const bool is_finished = resumption && resumption->is_finished;
  const std::optional<Pretrained> perceiver =
      is_finished ? std::nullopt : fetch_perceiver(job, request, data);
  RunPlan plan = resumption ? resolve_again(request, *earlier, machine)
                            : resolve(request, *task, data, earlier, backbone, machine);
  if (perceiver) plan.perceiver = &*perceiver;
  if (is_finished) return score_finished_run(job, plan, std::move(data), machine);
  return execute_run(job, plan, std::move(data), machine,
                     resumption ? &resumption->checkpoint : nullptr);
}

}  // namespace convoy::detail
