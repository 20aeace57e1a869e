// Kernels that are compiled when a plan needs them.
#pragma once

#include <map>
#include <mutex>

#include "cuda/jit/nvrtc.hpp"
#include "cuda/runtime.hpp"

namespace convoy::detail::cuda {

class Compilation;

class CompiledKernel {
 public:
  explicit CompiledKernel(const std::shared_ptr<Compilation>& compilation);

  /// The first call waits for the compiler. The kernel must begin with `wait_for_operands`.
  void launch(const Grid& grid, const Launch& launch, std::vector<uint64_t> argument) const;

 private:
  std::shared_ptr<Compilation> compilation_;
};

/// Those of one device. They stay loaded.
class CompiledKernels {
 public:
  explicit CompiledKernels(int device);

  [[nodiscard]] bool are_available() const { return are_available_; }
  [[nodiscard]] int capability() const { return capability_; }
  /// It compiles on a thread of its own, while the rest of the plan is made.
  CompiledKernel get(const KernelSource& source);

 private:
  int device_, capability_;
  bool are_available_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Compilation>> by_text_;
};

}  // namespace convoy::detail::cuda
