#include "train/run_log.hpp"

#include <cmath>
#include <nlohmann/json.hpp>
#include <sstream>
#include <utility>

#include "base/checksum.hpp"
#include "base/errors.hpp"
#include "graph/tensor_type.hpp"
#include "model/outputs.hpp"

namespace convoy::detail {

RunLog::RunLog(const std::optional<Path>& path, std::function<Evaluation()> validate,
               const std::string& earlier)
    : validate_(std::move(validate)) {
  std::istringstream lines(earlier);
  for (std::string line; std::getline(lines, line);) add_line(line);
  if (!path) return;
  file_.open(*path);
  if (!file_) fail<FileError>("cannot write {}", path->string());
  path_ = path;
  write(text_);
}

void RunLog::write(const std::string& text) {
  if (!path_) return;
  // The stamp goes first and fits both states, so that a killed run's log is still known.
  const uint32_t before = std::exchange(checksum_, extend_checksum(checksum_, text));
  stamp_file(*path_, to_string(Role::log), {before, checksum_});
  file_ << text << std::flush;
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
  nlohmann::ordered_json line{{"epoch", progress.epoch},
                              {"step", progress.step},
                              {"train_s", progress.seconds},
                              {"train_loss", progress.loss}};
  for (const auto& [name, loss] : progress.losses) line[fmt::format("train_{}_loss", name)] = loss;
  if (evaluation) {
    line["loss"] = evaluation->loss;
    line[evaluation->metric.key] = evaluation->metric.value;
  }
  add_line(line.dump());
}

void RunLog::add_line(const std::string& line) try {
  const auto fields = nlohmann::ordered_json::parse(line);
  // JSON has null for what is not finite.
  const auto number = [](const auto& field) {
    return field.is_null() ? NAN : field.template get<double>();
  };
  EpochRecord epoch{fields.at("epoch"), fields.at("step"), number(fields.at("train_s")),
                    number(fields.at("train_loss"))};
  if (fields.contains("loss")) {
    epoch.validation_loss = number(fields.at("loss"));
    epoch.metric = number(fields.back());
  }
  constexpr std::string_view before = "train_", after = "_loss";
  for (const auto& [key, value] : fields.items()) {
    if (key.starts_with(before) && key.ends_with(after) &&
        key.size() > before.size() + after.size())
      epoch.losses[key.substr(before.size(), key.size() - before.size() - after.size())] =
          number(value);
  }
  epochs_.push_back(epoch);
  text_ += line + '\n';
  write(line + '\n');
} catch (const nlohmann::json::exception&) {
  fail("the checkpoint's log is damaged");
}

}  // namespace convoy::detail
