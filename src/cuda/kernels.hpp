#pragma once

#include <memory>

#include "kernels/table.hpp"

namespace convoy::detail::cuda {

class CompiledKernels;

/// A kernel's own table, on the device.
template <class T>
std::shared_ptr<void> uploaded(const std::vector<T>& values, Backend& backend) {
  std::shared_ptr<void> memory = backend.allocate(values.size() * sizeof(T));
  backend.upload(memory.get(), values.data(), values.size() * sizeof(T));
  return memory;
}

void add_all_plain_kernels(KernelTable& table);
void add_chain_forward_kernel(KernelTable& table);
void add_chain_sums_kernel(KernelTable& table);
void add_chain_input_grad_kernel(KernelTable& table);
void add_moments_kernel(KernelTable& table);
/// Keeps the back end.
void add_gather_channels_kernel(KernelTable& table, Backend& backend);
void add_median_kernels(KernelTable& table);
/// Keeps `compiled`.
void add_pointwise_kernel(KernelTable& table, CompiledKernels& compiled);
void add_reduction_kernels(KernelTable& table);
/// Keeps the back end.
void add_resample_kernels(KernelTable& table, Backend& backend);
void add_response_norm_kernels(KernelTable& table);
/// Keeps the back end.
void add_separable_kernels(KernelTable& table, Backend& backend);
void add_shuffle_kernels(KernelTable& table);
void add_softmax_kernels(KernelTable& table);
void add_transpose_kernel(KernelTable& table);

}  // namespace convoy::detail::cuda
