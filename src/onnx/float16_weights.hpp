// Weights that a file stores in float16, while its graph still computes in float32.
#pragma once

#include "onnx/file.hpp"

namespace convoy::detail::onnx {

/// Stores each large matrix or filter bank NAME as NAME/f16, and adds nodes that restore it. Where
/// a row or a column lies outside float16's range, those also multiply by powers of two.
void narrow_weights(File& file);

/// Turns those nodes back into float32 initializers, so that the weights can train again.
void widen_weights(File& file);

}  // namespace convoy::detail::onnx
