#pragma once

#include <memory>

#include "kernels/table.hpp"

namespace convoy::detail::cuda {

class Tuner;

void add_all_plain_kernels(KernelTable& table);
void add_chain_forward_kernel(KernelTable& table);
void add_chain_backward_kernels(KernelTable& table);
void add_moments_kernel(KernelTable& table);
void add_cudnn_kernels(KernelTable& table, Tuner& tuner);
void add_cublas_kernels(KernelTable& table, Tuner& tuner);

}  // namespace convoy::detail::cuda
