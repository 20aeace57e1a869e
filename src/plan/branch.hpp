// Weights' gradients are needed only at the end of a step, so they can run beside the rest of the
// backward pass, and two convolutions of one tensor can run beside each other. That pays where
// kernels are too small to fill the device.
#pragma once

#include "plan/plan.hpp"

namespace convoy::detail {

/// Marks the steps that run on the branch, and those that wait for it.
void set_steps_aside(const Graph& graph, std::span<Plan::Step> steps);

/// For each step, the last step beside which it may still be running.
std::vector<size_t> ends_of(std::span<const Plan::Step> steps);

}  // namespace convoy::detail
