// Turns a kernel's source into code for a GPU, with NVRTC. Results are kept on disk.
#pragma once

#include <string>

namespace convoy::detail::cuda {

/// It defines one function, `kernel`, of one argument. It may include the headers that
/// CMakeLists.txt embeds.
struct KernelSource {
  std::string text;
  /// Beside bfloat16, the last bits of a quotient or an exponential are not worth their time.
  bool is_coarse = false;
  /// The most dynamic shared memory that it is launched with.
  int shared_bytes = 0;
};

inline constexpr int hopper = 90;

/// Whether NVRTC is installed, and knows this compute capability, such as 90.
bool can_compile_for(int capability);

/// A cubin.
std::string compile(const KernelSource& source, int capability);

}  // namespace convoy::detail::cuda
