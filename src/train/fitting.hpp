// Whether a training step fits its device, and what would.
#pragma once

#include "plan/program.hpp"

namespace convoy::detail {

/// If the device cannot hold the plan of a step on `batch` samples, throws a MemoryError with what
/// it needs and a batch that would fit.
CONVOY_EXPORT void require_room(const Plan& plan, const TracedFunction& step, int64_t batch,
                                const Communicator& ranks = {});

/// Plans a step, and requires room for it.
std::unique_ptr<Program> plan_within_memory(const TracedFunction& step,
                                            const CompileOptions& options, int64_t batch);

}  // namespace convoy::detail
