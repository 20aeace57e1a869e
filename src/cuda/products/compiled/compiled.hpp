// Convoy's products that are compiled at run time, in bfloat16. Each takes any epilogue but the
// sums of dy, as a program. Each function is given a request whose operator is a Product.
#pragma once

#include "cuda/pointwise/compiled_program.hpp"
#include "cuda/products/compiled/gather.hpp"
#include "cuda/products/suppliers.hpp"

namespace convoy::detail::cuda {

/// Of a convolution that `suits_depthwise`: whether it has the usual filters.
bool suits_sliding_rows(const ConvProblem& conv);
Candidates sliding_rows(const KernelRequest& request, CompiledKernels& compiled);

// These have no candidates for a request that they do not suit.

/// Any pass of a convolution in groups of up to 32 channels.
Candidates narrow_groups(const KernelRequest& request, CompiledKernels& compiled);
/// Any product but a weight's gradient, on Hopper.
Candidates implicit_gemms(const KernelRequest& request, CompiledKernels& compiled);
/// On Hopper, a large convolution at stride 1 whose filters fit in shared memory, or its input's
/// gradient.
Candidates patch_convolutions(const KernelRequest& request, CompiledKernels& compiled);
/// On Hopper, the weight's gradient of such a convolution.
Candidates patch_filter_grads(const KernelRequest& request, CompiledKernels& compiled);
/// A forward pass that is too small to fill the GPU.
Candidates small_gemms(const KernelRequest& request, CompiledKernels& compiled);

// What they share.

/// Fixed, so that sums have one order on every GPU.
inline constexpr int multiprocessors = 132;

/// What each of so many blocks on one multiprocessor can have.
constexpr int hopper_shared_bytes(int resident) { return (228 << 10) / resident - 1024; }

/// Defines `start_product(sums, a, b)`, which adds a product of [64, 16] and [16, columns]. The
/// rows of a matrix in shared memory run along the depth, unless it is transposed.
std::string wgmma_source(int columns, bool transposes_a, bool transposes_b);

/// How many blocks may share the pixels. Each takes one part of the moments.
int most_parts(const KernelRequest& request);

/// Where the pixels of the product's result, or of dy for a weight's gradient, find their operands.
/// Gives nothing for a product beyond 31 bits, with long filters, or transposed by other strides
/// than 1, 2 or 4.
std::optional<Gather> gather_of(const KernelRequest& request);

/// A weight's gradient, by the `sum_filter_grads` of the pass's source. Each part leaves its sums
/// in the workspace.
Kernel compile_filter_grads(std::string name, const KernelRequest& request, const ProgramPass& pass,
                            CompiledKernels& compiled);

}  // namespace convoy::detail::cuda
