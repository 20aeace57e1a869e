// Which GPUs this build has code for. One empty kernel, compiled like all the others, tells.
#pragma once

#include <cuda_runtime_api.h>

#include <vector>

namespace convoy::detail::cuda {

/// On the current device. The driver decides, since it may or may not be able to compile the PTX.
cudaError_t try_loading_kernels();

/// 90 stands for compute capability 9.0.
std::vector<int> compiled_capabilities();

}  // namespace convoy::detail::cuda
