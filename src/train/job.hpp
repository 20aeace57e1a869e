#pragma once

#include <functional>
#include <string>

#include "train/evaluation.hpp"
#include "train/recipe.hpp"

namespace convoy::detail {

/// From files of data to a model file.
struct TrainingJob {
  Path data;
  Path output;
  /// What the user has asked for.
  Recipe recipe;
  /// As Device::parse reads it. The device starts while the data is being read.
  std::string device = "auto";
  /// An HTML page, and a line of JSON for each epoch. A report needs a log.
  std::optional<Path> report = {};
  std::optional<Path> log = {};
  /// Each runs the same job, and rank 0 writes its files.
  Communicator ranks = {};
  /// Told, a line at a time, what was found and what was picked.
  std::function<void(std::string_view topic, std::string_view line)> say = [](auto, auto) {};
  std::function<void(const Progress&)> on_progress = [](const Progress&) {};

  [[nodiscard]] std::vector<Path> outputs() const;
};

struct TrainingResult {
  Device device;
  Task task;
  Progress progress;
  Evaluation evaluation;
};

/// Whatever can be checked before the first step is.
TrainingResult run_training(const TrainingJob& job);

}  // namespace convoy::detail
