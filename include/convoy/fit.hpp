#pragma once

#include <functional>
#include <map>
#include <string>

#include "convoy/compile.hpp"
#include "convoy/optim.hpp"
#include "convoy/schedule.hpp"

namespace CONVOY_EXPORT convoy {

/// Samples along the first axis of two tensors. Training runs on their device.
struct Dataset {
  Tensor inputs;
  Tensor targets;
  /// Applied to each batch of inputs, inside the training step.
  std::function<Tensor(const Tensor&)> transform = {};
};

struct Progress {
  int64_t step = 0;
  int64_t steps = 0;
  /// The epoch that the last step belonged to, from 1.
  int64_t epoch = 0;
  int64_t epochs = 0;
  bool ends_epoch = false;
  /// The mean over this epoch's steps so far.
  double loss = 0;
  /// Steps that changed nothing, because their loss or gradients were not finite.
  int64_t skipped_steps = 0;
  /// Since the first step began, without the time spent in the callback.
  double seconds = 0;
  /// If a run has several losses: the mean of each, by its name.
  std::map<std::string, double> losses = {};
};

struct FitOptions {
  int64_t epochs = 1;
  /// If positive, this is the length of the run instead.
  int64_t steps = 0;
  /// Of all ranks together. A smaller data set is one batch.
  int64_t batch = 128;
  /// Its rate is the schedule's peak.
  optim::Rule optimizer = optim::Adam{};
  optim::Limits limits = {};
  /// If positive, the module ends as a moving average of its states, with this decay.
  double average_decay = 0;
  /// The fraction of the steps over which the rate rises.
  double warmup = 0.2;
  Decay decay = Decay::linear;
  /// Fixes the order of the samples, every random operator, and weights that are not yet made.
  uint64_t seed = 0;
  CompileOptions compile = {};
  /// Called several times a second and at the end of each epoch. Returning false ends the run.
  std::function<bool(const Progress&)> callback = {};
};

using Loss = std::function<Tensor(const Tensor& output, const Tensor& targets)>;

/// Trains a module on full batches, reshuffled for each epoch, and leaves it in evaluation mode.
/// Throws if the loss or the gradients stop being finite.
///
/// With `options.compile.ranks`, every rank passes the same data and options, and takes a share of
/// each batch. All start from rank 0's weights. A failure then ends the whole job, and is not
/// thrown.
Progress fit(nn::Module& module, const Dataset& data, const Loss& loss,
             const FitOptions& options = {});

/// The module's outputs for all of a data set's inputs, in the mode that it is in.
Tensor predict(nn::Module& module, const Dataset& data, int64_t batch = 256);

}  // namespace convoy
