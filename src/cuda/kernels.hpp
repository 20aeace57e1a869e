#pragma once

#include <memory>

#include "kernels/table.hpp"

namespace convoy::detail::cuda {

class Tuner;

void add_all_plain_kernels(KernelTable& table);
void add_chain_forward_kernel(KernelTable& table);
void add_chain_sums_kernel(KernelTable& table);
void add_chain_input_grad_kernel(KernelTable& table);
void add_moments_kernel(KernelTable& table);
void add_residual_kernels(KernelTable& table);
void add_median_kernels(KernelTable& table);
/// For a GPU of this compute capability, such as 90.
void add_pointwise_kernel(KernelTable& table, int capability);
void add_reduction_kernels(KernelTable& table);
/// Keeps the back end.
void add_resample_kernels(KernelTable& table, Backend& backend);
void add_response_norm_kernels(KernelTable& table);
void add_shuffle_kernels(KernelTable& table);
void add_softmax_kernels(KernelTable& table);
/// Keeps the table and the tuner.
void add_product_kernels(KernelTable& table, Tuner& tuner);

}  // namespace convoy::detail::cuda
