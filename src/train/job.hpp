#pragma once

#include <functional>
#include <string>

#include "train/evaluate.hpp"
#include "train/recipe.hpp"

namespace convoy::detail {

/// From files of data to a model file.
struct TrainingJob {
  Path data;
  Path output;
  Recipe recipe;
  /// As Device::parse reads it. The device starts while the data is being read.
  std::string device = "auto";
  /// Told, a line at a time, what was found and what was picked.
  std::function<void(const std::string&)> say = [](const std::string&) {};
  std::function<bool(const Progress&)> on_progress = {};
};

struct TrainingResult {
  Device device;
  Progress progress;
  Evaluation evaluation;
};

/// Whatever can be checked before the first step is.
TrainingResult run_training(const TrainingJob& job);

}  // namespace convoy::detail
