#pragma once

#include "cuda/jit/nvrtc.hpp"
#include "ops/pointwise.hpp"

namespace convoy::detail::cuda {

/// No size or parameter is in its text, so many layers share it. Its argument is the pass's work,
/// then the addresses of the operands and results, and then the numbers.
struct ProgramSource : KernelSource {
  std::vector<double> numbers;
};

/// `pass` defines the type `Pass`. Each result is written in the type given for it, which for a
/// table of partial sums is float32. A type beyond the program's results is for the first one's
/// moments. In an epilogue, operand 0 comes from the pass.
ProgramSource source_of(const Pointwise& program, const Types& operands, const Types& written,
                        std::string_view pass, bool is_epilogue);

}  // namespace convoy::detail::cuda
