// The training loop. One step, from choosing the batch to counting its loss, is one program.
#pragma once

#include "convoy/fit.hpp"
#include "data/feeds/feed.hpp"

namespace convoy::detail {

/// The loss of a batch, inside the step's trace.
using Objective = std::function<Tensor(const Batch&)>;

/// What `fit` does, on any feed. The feed, and not the options, gives the size of a batch.
Progress run_steps(nn::Module& module, Feed& feed, const Objective& objective,
                   const FitOptions& options);

}  // namespace convoy::detail
