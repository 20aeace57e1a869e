// Turns a program's source into code for a GPU, with NVRTC. Results are kept on disk.
#pragma once

#include "cuda/pointwise/source.hpp"

namespace convoy::detail::cuda {

/// Whether NVRTC is installed, and knows this compute capability, such as 90.
bool can_compile_for(int capability);

/// A cubin.
std::string compile(const ProgramSource& source, int capability);

}  // namespace convoy::detail::cuda
