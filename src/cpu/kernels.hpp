#pragma once

#include "kernels/table.hpp"

namespace convoy::detail::cpu {

void add_all_plain_kernels(KernelTable& table);
void add_chain_kernels(KernelTable& table);
void add_moments_kernel(KernelTable& table);
void add_onednn_kernels(KernelTable& table);

/// Every kernel of the CPU.
KernelTable make_kernel_table();

}  // namespace convoy::detail::cpu
