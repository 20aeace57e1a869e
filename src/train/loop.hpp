// The training loop. One step, from choosing the batch to counting its loss, is one program.
#pragma once

#include "convoy/fit.hpp"
#include "data/feeds/feed.hpp"
#include "plan/program.hpp"
#include "tasks/losses.hpp"

namespace convoy::detail {

/// Where a run stands: with the module's state, all that it needs to go on.
struct LoopState {
  int64_t step = 0;
  double seconds = 0;
  /// The optimizers' and the moving average's state, the losses' sums, and the auxiliary networks.
  /// docs/formats.md has their names.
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

/// Trains the module, and the objective's auxiliaries. The feed, and not the options, gives the
/// size of a batch.
Progress run_steps(nn::Module& module, Feed& feed, const Objective& objective,
                   const FitOptions& options, const Checkpoints& checkpoints = {});

/// If the device cannot hold the plan of a step on `batch` samples, throws a MemoryError with what
/// it needs and a batch that would fit.
CONVOY_EXPORT void require_room(const Plan& plan, const TracedFunction& step, int64_t batch,
                                const Communicator& ranks = {});

/// Plans a step, and requires room for it.
std::unique_ptr<Program> plan_within_memory(const TracedFunction& step,
                                            const CompileOptions& options, int64_t batch);

}  // namespace convoy::detail
