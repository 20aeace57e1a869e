// One run, from its plan to the files that it leaves.
#pragma once

#include "train/resolve.hpp"
#include "train/resumption.hpp"

namespace convoy::detail {

/// Any network of the plan is on the machine's device. `resumed` is null for a new run.
TrainingResult execute_run(const TrainingJob& job, const RunPlan& plan, TrainingData data,
                           const Machine& machine, const Checkpoint* resumed);

/// For `--resume` after the end: scores the model as its run did, and writes nothing.
TrainingResult score_finished_run(const TrainingJob& job, const RunPlan& plan, TrainingData data,
                                  const Machine& machine);

}  // namespace convoy::detail
