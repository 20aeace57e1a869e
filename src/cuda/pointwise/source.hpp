#pragma once

#include <string>

#include "ops/pointwise.hpp"

namespace convoy::detail::cuda {

/// A kernel called `pointwise`. No size or parameter is in its text, so many layers share it. Its
/// argument is the sizes, then the addresses of the operands and results, and then the numbers.
struct ProgramSource {
  std::string text;
  std::vector<double> numbers;
  /// Beside bfloat16, the last bits of a quotient or an exponential are not worth their time.
  bool is_coarse;
};

/// A thread fetches `depth` pixels at a time. The address for a sum is that of its table of parts.
ProgramSource source_of(const Pointwise& program, const Types& operands, int depth);

}  // namespace convoy::detail::cuda
