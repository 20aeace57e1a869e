// Plans for inference, whose weights never change.
#pragma once

#include "convoy/compile.hpp"

namespace convoy::detail {

/// Like `compile`, with constants folded, and the same bits on every run.
Body compile_inference(Body body, bool bfloat16);
std::function<Tensor(const Tensor&)> compile_inference(
    std::function<Tensor(const Tensor&)> function, bool bfloat16 = false);

}  // namespace convoy::detail
