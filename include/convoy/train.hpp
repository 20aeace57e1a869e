// What `convoy train` does: from data to a model file.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "convoy/fit.hpp"

namespace CONVOY_EXPORT convoy {

struct TrainOptions {
  /// TOML with the keys of a recipe, such as "epochs = 3". It beats `recipe`.
  std::string settings = {};
  /// Each of these files is left out if its path is empty.
  std::filesystem::path recipe = {};
  std::filesystem::path report = {};
  std::filesystem::path log = {};
  /// By default, the best.
  std::optional<Device> device = {};

  /// Seconds between checkpoints.
  double checkpoint_every = 60;
  /// While there is a checkpoint, a run needs one of these: to go on from it, or to start afresh.
  bool resume = false;
  bool overwrite = false;

  /// Called several times a second. Returning false stops the run, which leaves a checkpoint.
  std::function<bool(const Progress&)> callback = {};
  /// Told, a line at a time, what was found and picked. Warnings have the topic "warning".
  std::function<void(std::string_view topic, std::string_view line)> say = {};
  /// Whether the outputs may replace files that Convoy did not write, or that were edited since.
  bool force = false;
};

struct TrainResult {
  /// False if the callback stopped the run. There is then no model, and there are no scores.
  bool finished = false;
  Device device = {};
  Progress progress = {};
  /// On held-out data, under the keys of `convoy train --json`: "loss", "accuracy" and so on.
  /// Those of a further `test` part begin with "test_".
  std::map<std::string, double> scores = {};
  /// The key of the task's main score, such as "accuracy". Its text lasts for ever, and ends in a
  /// 0.
  std::string_view metric = {};
};

/// Samples along the first axis. The other axes are read as those of .npy files are.
struct Arrays {
  Tensor inputs;
  /// Undefined for the tasks that learn from clean pictures alone.
  Tensor targets = {};
  /// Without these, a part of the others is held out.
  Tensor validation_inputs = {};
  Tensor validation_targets = {};
};

TrainResult train(const std::filesystem::path& data, const std::filesystem::path& model,
                  const TrainOptions& options = {});
TrainResult train(const Arrays& data, const std::filesystem::path& model,
                  const TrainOptions& options = {});

}  // namespace convoy
