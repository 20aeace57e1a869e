#pragma once

#include "cuda/products/tuner.hpp"
#include "kernels/table.hpp"

namespace convoy::detail::cuda {

/// The request for a product's core alone.
KernelRequest core_alone(const KernelRequest& request);

/// Has each of the kernels for a core followed by one for the request's epilogue.
Candidates with_separate_epilogue(Candidates cores, const KernelRequest& request,
                                  const KernelTable& table);

}  // namespace convoy::detail::cuda
