#include "train/resumption.hpp"

#include "base/checksum.hpp"
#include "base/errors.hpp"
#include "graph/ranks.hpp"
#include "model/model_file.hpp"
#include "model/outputs.hpp"

namespace convoy::detail {
namespace {

/// The checkpoint has all that the run took from its weights, so their file may be gone. Under
/// another name, it is no change of the settings.
Request without_renamed_weights(Request asked, const Checkpoint& checkpoint) {
  const std::optional<std::string>& file = asked.chosen.weights;
  if (file && checkpoint.weights_checksum &&
      checksum_of_weights(*file) == checkpoint.weights_checksum) {
    asked.given.values.erase("weights");
  }
  return asked;
}

std::optional<Resumption> read_earlier_run(const TrainingJob& job) {
  std::error_code absent;
  // Without --resume, another program's file of that name has got this far only by force.
  const bool is_unfinished = std::filesystem::exists(job.checkpoint(), absent) &&
                             (job.resume || is_replaceable(job.checkpoint(), Role::checkpoint));
  if (is_unfinished && !job.resume && !job.overwrite) {
    fail(
        "{} holds an unfinished run; give --resume to go on with it, or --overwrite to start "
        "afresh",
        job.checkpoint().string());
  }
  if (!job.resume || !(is_unfinished || std::filesystem::exists(job.output, absent))) return {};
  const Path path = is_unfinished ? job.checkpoint() : job.output;
  const Checkpoint checkpoint =
      is_unfinished ? load_checkpoint(path) : Checkpoint{load_model(path, Device::cpu())};
  if (!checkpoint.model.hold_out)
    fail("cannot resume {}: convoy train did not write it", path.string());
  return Resumption{
      path, !is_unfinished, checkpoint,
      continue_request(checkpoint.model.recipe, without_renamed_weights(job.request, checkpoint),
                       path.string())};
}

}  // namespace

void Resumption::require_same(const TrainingData& data) const {
  const auto refuse = [&](std::string_view part) {
    fail("cannot resume {} with changed data: the {} of {} are not those that it began with",
         path.string(), part, data.path.string());
  };
  const Model& model = checkpoint.model;
  if (data.hold_out.fingerprint != model.hold_out->fingerprint) refuse("training samples");
  if (is_finished) return;
  // Format 1 spelt some names otherwise.
  if (model.hold_out->contents && names_fingerprint(data) != checkpoint.names_fingerprint)
    refuse("names of the labels or columns");
  if (data.given_validation.fingerprint() != checkpoint.validation_fingerprint)
    refuse("validation samples");
}

int64_t names_fingerprint(const TrainingData& data) {
  uint32_t checksum = 0;
  const Samples& train = data.train;
  for (const auto& names :
       {train.strata().names, train.table.names(), data.validation.table.names()})
    checksum = extend_checksum(checksum, fmt::format("{}\n", fmt::join(names, "\n")));
  return checksum;
}

std::optional<int64_t> checksum_of_weights(const Path& file) {
  std::error_code absent;
  if (!std::filesystem::is_regular_file(file, absent)) return std::nullopt;
  return extend_checksum(0, read_file(file));
}

std::optional<Resumption> find_resumption(const TrainingJob& job) {
  std::optional<Resumption> found = read_earlier_run(job);
  std::string description = "nothing to resume";
  if (found && found->is_finished) description = "a finished run";
  if (found && !found->is_finished)
    description = fmt::format("a checkpoint of step {}", found->checkpoint.state.step);
  detail::require_same(job.ranks, "checkpoints", description + "\n");
  return found;
}

}  // namespace convoy::detail
