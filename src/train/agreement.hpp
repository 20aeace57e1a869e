// What ranks must have alike to train together. Each check throws on all of them, with what
// differs, and does nothing for a process that is alone.
#pragma once

#include "convoy/fit.hpp"
#include "data/splits/training_data.hpp"
#include "graph/graph.hpp"
#include "settings/request.hpp"

namespace convoy::detail {

/// Files are compared by their contents, since machines may keep them in different places.
void require_same_request(Request request, bool is_resumed, bool has_log,
                          const Communicator& ranks);
void require_same_data(const TrainingData& data, const Communicator& ranks);
/// For `fit`.
void require_same_arguments(const Dataset& data, const FitOptions& options);
void require_same_step(const Graph& step, Device device, const Communicator& ranks);

/// Inside the step's trace. A loss such as `sum(errors) / y.dim(0)` would divide the sum of all
/// ranks by the share of one.
void require_size_free(const Loss& loss, const Tensor& output, const Tensor& targets);

/// Makes a function that gives every rank the values that these tensors have on rank 0.
std::function<void()> make_state_aligner(nn::NamedTensors state, const Communicator& ranks);

}  // namespace convoy::detail
