#pragma once

#include "kernels/table.hpp"

namespace convoy::detail::cpu {

void add_all_plain_kernels(KernelTable& table);
/// The table must have the plain kernels already.
void add_product_kernels(KernelTable& table);

void add_adaptive_pool_kernels(KernelTable& table);
void add_avg_pool_kernel(KernelTable& table);
void add_chain_forward_kernel(KernelTable& table);
void add_chain_backward_kernels(KernelTable& table);
void add_gather_channels_kernel(KernelTable& table);
void add_group_norm_kernels(KernelTable& table);
void add_median_kernels(KernelTable& table);
void add_moments_kernel(KernelTable& table);
void add_observe_kernel(KernelTable& table);
void add_pad_kernels(KernelTable& table);
void add_pipeline_kernel(KernelTable& table);
void add_pointwise_kernel(KernelTable& table);
void add_reduce_kernels(KernelTable& table);
void add_resample_kernels(KernelTable& table);
void add_response_norm_kernels(KernelTable& table);
void add_softmax_kernels(KernelTable& table);
void add_unpack_kernel(KernelTable& table);

/// Every kernel of the CPU.
/// Some of them refer to the table, which must then stay where it is.
void add_all_kernels(KernelTable& table);

/// Offers what `make(op, request)` gives, where the first operand is float32.
template <class Definition, class Make>
void add_for_floats(KernelTable& table, Make make) {
  table.add_fast(Definition::name, [make](const KernelRequest& request) -> std::optional<Kernel> {
    if (request.inputs[0].dtype != DType::f32) return std::nullopt;
    return make(*request.op.as<Definition>(), request);
  });
}

/// The same for a kernel that needs no workspace, wherever `suits(op, request)`.
template <class Definition, class Run, class Suits>
void add_vectorized(KernelTable& table, Run run, Suits suits) {
  add_for_floats<Definition>(table, [=](const Definition& op, const KernelRequest& request) {
    return suits(op, request)
               ? std::optional(make_kernel<Definition>("vectorized", 0, request, run))
               : std::nullopt;
  });
}

template <class Definition, class Run>
void add_vectorized(KernelTable& table, Run run) {
  add_vectorized<Definition>(table, run,
                             [](const Definition&, const KernelRequest&) { return true; });
}

}  // namespace convoy::detail::cpu
