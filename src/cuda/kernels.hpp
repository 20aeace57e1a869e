#pragma once

#include <memory>

#include "kernels/table.hpp"

namespace convoy::detail::cuda {

class CompiledKernels;
class Tuner;

void add_all_plain_kernels(KernelTable& table);
void add_chain_forward_kernel(KernelTable& table);
void add_chain_sums_kernel(KernelTable& table);
void add_chain_input_grad_kernel(KernelTable& table);
void add_moments_kernel(KernelTable& table);
void add_residual_kernels(KernelTable& table);
void add_median_kernels(KernelTable& table);
/// Keeps `compiled`.
void add_pointwise_kernel(KernelTable& table, CompiledKernels& compiled);
void add_reduction_kernels(KernelTable& table);
/// Keeps the back end.
void add_resample_kernels(KernelTable& table, Backend& backend);
void add_response_norm_kernels(KernelTable& table);
void add_shuffle_kernels(KernelTable& table);
void add_softmax_kernels(KernelTable& table);
/// Keeps all three.
void add_product_kernels(KernelTable& table, Tuner& tuner, CompiledKernels& compiled);

}  // namespace convoy::detail::cuda
