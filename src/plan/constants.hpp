#pragma once

#include "plan/program.hpp"

namespace convoy::detail {

/// Takes the captured tensors, but for those that vary and those that it writes, for constants.
/// What follows from them alone is computed now, and a batch norm with fixed statistics is folded
/// into the convolution or product before it. With `bfloat16`, the weights are narrowed now too.
TracedFunction fold_constants(const TracedFunction& function, const Tensors& varying = {},
                              bool bfloat16 = false);

}  // namespace convoy::detail
