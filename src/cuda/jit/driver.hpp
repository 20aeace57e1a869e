// Calls of CUDA's driver, which the plug-in is not linked with. The runtime has its own forms of
// these only from CUDA 12.8 on, or not at all.
#pragma once

#include <cuda.h>
#include <dlfcn.h>

#include "cuda/runtime.hpp"

namespace convoy::detail::cuda {

template <class Function, class... Arguments>
void call_driver(const char* name, Arguments... arguments) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_LAZY);
  const auto function = reinterpret_cast<Function*>(dlsym(driver, name));
  const CUresult status = function ? function(arguments...) : CUDA_ERROR_NOT_SUPPORTED;
  check(static_cast<cudaError_t>(status), "running a compiled kernel");
}

}  // namespace convoy::detail::cuda

#define CONVOY_CALL_DRIVER(name, ...) call_driver<decltype(name)>(#name, __VA_ARGS__)
