#include "train/run_log.hpp"

#include <nlohmann/json.hpp>

#include "graph/errors.hpp"

namespace convoy::detail {

RunLog::RunLog(const std::optional<Path>& path, std::function<Evaluation()> validate)
    : validate_(std::move(validate)) {
  if (!path) return;
  file_.open(*path);
  if (!file_) fail("cannot write {}", path->string());
}

void RunLog::add(const Progress& progress) {
  if (!progress.ends_epoch || progress.step == progress.steps) return;
  // Small data sets have hundreds of epochs, each shorter than a validation.
  constexpr int64_t most_validations = 20;
  const bool validates = progress.epoch % ceil_div(progress.epochs, most_validations) == 0;
  std::optional<Evaluation> evaluation;
  try {
    if (validates) evaluation = validate_();
  } catch (const Error&) {
    evaluation.reset();  // the run goes on, and its last evaluation gives the cause
  }
  record(progress, evaluation);
}

void RunLog::finish(const Progress& progress, const Evaluation& evaluation) {
  record(progress, evaluation);
}

void RunLog::record(const Progress& progress, const std::optional<Evaluation>& evaluation) {
  EpochRecord& epoch = epochs_.emplace_back(
      EpochRecord{progress.epoch, progress.step, progress.seconds, progress.loss});
  nlohmann::ordered_json line{{"epoch", epoch.epoch},
                              {"step", epoch.step},
                              {"train_s", epoch.seconds},
                              {"train_loss", epoch.loss}};
  if (evaluation) {
    const auto [name, value] = evaluation->metric();
    epoch.validation_loss = evaluation->loss;
    epoch.metric = value;
    line["loss"] = evaluation->loss;
    line[name] = value;
  }
  file_ << line.dump() << '\n' << std::flush;
}

}  // namespace convoy::detail
