// Initial values for convolutions that shorten a run from scratch (Jordan, 2024).
#pragma once

#include "tasks/task.hpp"

namespace convoy::detail {

/// Follows the plan's `init` settings. A network that has been trained keeps its values, and a run
/// from given weights ignores the settings.
void start_convolutions(const Model& model, const RunPlan& plan, const Samples& train);

}  // namespace convoy::detail
