// Runs of nodes that are one operator to Convoy, which then trains, fuses or replaces them as such.
// They are found in the graph being traced; the nodes that they supersede are left unread.
#pragma once

#include <optional>

#include "model/onnx/step.hpp"

namespace convoy::detail::onnx::importing {

/// x * gate as silu, hardswish or gelu, if the gate is the matching function of x.
std::optional<Tensor> as_gated_activation(const Tensor& x, const Tensor& gate);

/// x * factor, which undoes an earlier product with its inverse.
Tensor times_number(const Tensor& x, double factor);

/// x + addend as the bias of the convolution or the linear layer that gave x, if it is one.
std::optional<Tensor> as_bias(const Step& step, const Tensor& x, const Value& addend);

}  // namespace convoy::detail::onnx::importing
