// The training loop. One step, from choosing the batch to counting its loss, is one program.
#pragma once

#include "convoy/fit.hpp"
#include "data/feeds/feed.hpp"

namespace convoy::detail {

/// The loss of a batch, inside the step's trace.
using Objective = std::function<Tensor(const Batch&)>;

/// Where a run stands: with the module's state, all that it needs to go on.
struct LoopState {
  int64_t step = 0;
  double seconds = 0;
  /// The optimizer's, the moving average's and the loss's sums. docs/formats.md has their names.
  nn::NamedTensors tensors = {};
};

struct Checkpoints {
  /// By default the run starts from its first step.
  std::optional<LoopState> start = {};
  /// Called before the first step, once nothing can refuse the run.
  std::function<void()> on_planned = [] {};
  /// Called between steps, after so many `seconds` and when the callback stops the run.
  std::function<void(const LoopState&)> keep = {};
  double seconds = 0;
  /// Whether it is also called after the first step.
  bool keeps_at_once = false;
};

/// What `fit` does, on any feed. The feed, and not the options, gives the size of a batch.
Progress run_steps(nn::Module& module, Feed& feed, const Objective& objective,
                   const FitOptions& options, const Checkpoints& checkpoints = {});

}  // namespace convoy::detail
