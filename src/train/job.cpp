#include "train/job.hpp"

#include <algorithm>
#include <future>

#include "data/tables/table_samples.hpp"
#include "graph/backend.hpp"
#include "graph/errors.hpp"
#include "model/open_model.hpp"
#include "train/agreement.hpp"
#include "train/run.hpp"
#include "train/starting_model.hpp"

namespace convoy::detail {
namespace {

std::vector<Path> files_written_by(const TrainingJob& job) {
  std::vector<Path> files = job.outputs();
  files.push_back(job.checkpoint());
  return files;
}

void check_outputs(const TrainingJob& job) {
  if (is_named_like_a_table(job.output) || is_named_like_a_picture(job.output)) {
    fail<UsageError>("{} is named like data, and -o names the model to write", job.output.string());
  }
  if (is_named_like_onnx(job.output))
    fail<UsageError>(
        "train does not write ONNX; name the model .safetensors, and then use convoy export");
  const std::vector<Path> outputs = files_written_by(job);
  for (auto output = outputs.begin(); output != outputs.end(); ++output) {
    require_writable(*output);
    if (job.recipe.settings.weights) require_distinct(*output, *job.recipe.settings.weights);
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

void require_data_kept(const Path& output, const TrainingData& data) {
  if (std::error_code ignored; !std::filesystem::exists(output, ignored)) return;
  for (const Path& file : data.files) require_distinct(output, file);
  for (const PictureSet* set : {&data.train.pictures, &data.train.paired, &data.validation.pictures,
                                &data.validation.paired}) {
    for (int64_t i = 0; !set->is_array() && i < set->count(); ++i)
      require_distinct(output, set->name(i));
  }
}

/// "auto" and "cuda" mean each rank's own GPU.
Device device_of(const TrainingJob& job) {
  if (job.device != "auto" && job.device != "cuda") return Device::parse(job.device);
  const Device own = job.ranks.device();
  return own == Device::cpu() ? Device::parse(job.device) : own;
}

}  // namespace

void TrainingJob::request(const std::optional<Path>& recipe_file, const RecipeFile& flags) {
  recipe = read_recipe(recipe_file, flags);
  if (report && !log) log = Path(*report).replace_extension(".log.jsonl");
  for (const Path& file : recipe_file ? files_written_by(*this) : std::vector<Path>{})
    require_distinct(file, *recipe_file);
}

std::vector<Path> TrainingJob::outputs() const {
  std::vector<Path> paths{output};
  if (report) paths.push_back(*report);
  if (log) paths.push_back(*log);
  return paths;
}

TrainingResult run_training(const TrainingJob& job) {
  if (job.resume && job.overwrite) fail<UsageError>("give --resume or --overwrite, not both");
  if (!(job.checkpoint_every >= 0))
    fail<UsageError>("--checkpoint-every must be 0 or more, not {}", job.checkpoint_every);
  if (job.ranks.rank() == 0) check_outputs(job);
  require_same_request(job);
  const std::optional<Resumption> resumption = find_resumption(job);
  const Recipe& recipe = resumption ? resumption->recipe : job.recipe;
  // What needs no started device is checked before the data is read, which may take long.
  if (job.device != "auto") uses_bfloat16(recipe.settings.precision, Device::parse(job.device));
  Warnings of_model;
  std::optional<Model> earlier;
  std::future<TrainingData> loading = std::async(std::launch::async, [&] {
    earlier = resumption ? resumption->checkpoint.model
                         : open_starting_model(recipe, Device::cpu(), of_model);
    for (const Path& output : earlier ? files_written_by(job) : std::vector<Path>{})
      earlier->require_kept_by(output);
    const DataSource source =
        job.arrays.empty() ? DataSource(job.data) : DataSource(job.data, job.arrays);
    return load_training_data(source, recipe, earlier, job.ranks);
  });
  const Device device = device_of(job);
  backend_of(device);
  uses_bfloat16(recipe.settings.precision, device);
  TrainingData data = loading.get();
  require_same_data(data, job.ranks);
  for (const Path& output : files_written_by(job)) require_data_kept(output, data);
  std::ranges::copy(of_model, std::back_inserter(data.warnings));
  if (earlier && device != Device::cpu()) earlier->network->move_to(device);
  return resumption ? resume_run(job, std::move(data), *resumption, device)
                    : start_run(job, std::move(data), earlier, device);
}

}  // namespace convoy::detail
