#pragma once

#include "convoy/tensor.hpp"

namespace convoy::detail {

/// Inside a trace: the gradients of the inputs, given that of a result of any shape.
Tensors pull_back(const Tensor& result, const Tensor& gradient, const Tensors& inputs);

}  // namespace convoy::detail
