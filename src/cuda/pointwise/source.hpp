#pragma once

#include "cuda/jit/nvrtc.hpp"
#include "ops/pointwise.hpp"

namespace convoy::detail::cuda {

/// No size or parameter is in its text, so many layers share it. Its argument is the sizes, then
/// the addresses of the operands and results, and then the numbers.
struct ProgramSource : KernelSource {
  std::vector<double> numbers;
};

/// A thread fetches `depth` pixels at a time. Each result is written in the type given for it,
/// which for a table of partial sums is float32.
ProgramSource source_of(const Pointwise& program, const Types& operands, const Types& written,
                        int depth);

}  // namespace convoy::detail::cuda
