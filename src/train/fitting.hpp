// Whether a training step fits its device, and what would.
#pragma once

#include "plan/program.hpp"

namespace convoy::detail {

/// Plans a step on `batch` samples. If the device cannot hold it, throws a MemoryError with what it
/// needs and a batch that would fit.
std::unique_ptr<Program> plan_within_memory(const TracedFunction& step,
                                            const CompileOptions& options, int64_t batch);

}  // namespace convoy::detail
