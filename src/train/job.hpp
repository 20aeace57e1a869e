#pragma once

#include <functional>
#include <string>

#include "convoy/fit.hpp"
#include "data/layouts/part_reader.hpp"
#include "settings/request.hpp"
#include "tasks/metrics/evaluation.hpp"

namespace convoy::detail {

/// From data to a model file.
struct CONVOY_EXPORT TrainingJob {
  /// Its files or, if there are `arrays`, what messages call those.
  Path data;
  PartReaders arrays = {};
  Path output;
  Request request = {};
  /// As Device::parse reads it. The device starts while the data is being read.
  std::string device = "auto";
  /// An HTML page, and a line of JSON for each epoch.
  std::optional<Path> report = {};
  std::optional<Path> log = {};
  /// In seconds.
  double checkpoint_every = 60;
  bool resume = false;
  bool overwrite = false;
  /// Whether its outputs may replace files that are not Convoy's own.
  bool force = false;
  /// Each runs the same job, and rank 0 writes its files.
  Communicator ranks = {};
  /// Told, a line at a time, what was found and what was picked.
  std::function<void(std::string_view topic, std::string_view line)> say = [](auto, auto) {};
  /// Told how many bytes of pretrained weights have come, and of how many.
  std::function<void(size_t, size_t)> on_download = [](size_t, size_t) {};
  /// Called once nothing more stands in the way of the first step.
  std::function<void()> on_start = [] {};
  /// False stops the run, with a checkpoint.
  std::function<bool(const Progress&)> on_progress = [](const Progress&) { return true; };

  /// A report has a log beside it, unless another is named.
  [[nodiscard]] std::optional<Path> log_file() const;
  /// Those that a finished run leaves.
  [[nodiscard]] std::vector<Path> outputs() const;
  [[nodiscard]] Path checkpoint() const { return Path(output) += ".ckpt"; }
};

struct TrainingResult {
  enum class Outcome : uint8_t {
    trained,
    /// There is a checkpoint, and no model or evaluation.
    stopped,
    /// The run that it was to resume had finished, so it has only scored that model.
    found_finished,
  };
  Outcome outcome;
  Device device;
  Progress progress = {};
  Evaluation evaluation = {};
  /// On a `test` part beside the samples that chose the weights.
  std::optional<Evaluation> test = {};
  /// The step whose weights the model has.
  int64_t kept_step = 0;
};

/// Trains a model and writes it. Checks the outputs and the data first, so that a mistake costs no
/// training time.
CONVOY_EXPORT TrainingResult run_training(const TrainingJob& job);

}  // namespace convoy::detail
