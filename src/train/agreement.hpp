// What ranks must have alike to train together. Each check throws on all of them, with what
// differs, and does nothing for a process that is alone.
#pragma once

#include <functional>

#include "convoy/fit.hpp"
#include "graph/graph.hpp"
#include "train/job.hpp"
#include "train/training_data.hpp"

namespace convoy::detail {

/// Files are compared by their contents, since machines may keep them in different places.
void require_same_request(const TrainingJob& job);
void require_same_data(const TrainingData& data, const Communicator& ranks);
/// For `fit`.
void require_same_arguments(const Dataset& data, const FitOptions& options);
/// Steps whose collectives differ would wait for each other for ever.
void require_same_step(const Graph& step, Device device, const Communicator& ranks);

/// Makes a function that gives every rank the state of rank 0's module.
std::function<void()> make_state_aligner(const nn::Module& module, const Communicator& ranks);

}  // namespace convoy::detail
