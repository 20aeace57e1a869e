#include "cuda/probe.hpp"

namespace convoy::detail::cuda {
namespace {

__global__ void probe_kernel() {}

}  // namespace

cudaError_t try_loading_kernels() {
  cudaFuncAttributes attributes{};
  return cudaFuncGetAttributes(&attributes, probe_kernel);
}

std::vector<int> compiled_capabilities() {
  std::vector<int> capabilities{__CUDA_ARCH_LIST__};
  for (int& capability : capabilities) capability /= 10;
  return capabilities;
}

}  // namespace convoy::detail::cuda
