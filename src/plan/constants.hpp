// Plans for inference, whose weights never change.
#pragma once

#include "plan/program.hpp"

namespace convoy::detail {

/// Takes the captured tensors, but for those that vary and those that it writes, for constants.
/// What follows from them alone is computed now, and a batch norm with fixed statistics is folded
/// into the convolution or product before it. With `bfloat16`, the weights are narrowed now too.
TracedFunction fold_constants(const TracedFunction& function, const Tensors& varying = {},
                              bool bfloat16 = false);

/// Like `compile`, with constants folded, and the same bits on every run.
Body compile_inference(Body body, bool bfloat16);
std::function<Tensor(const Tensor&)> compile_inference(
    std::function<Tensor(const Tensor&)> function, bool bfloat16 = false);

}  // namespace convoy::detail
