// Dotted names for the layers of an ONNX graph, such as "layer1.0.conv1".
#pragma once

#include "model/onnx/value.hpp"

namespace convoy::detail::onnx::importing {

/// From the name of one of the node's weights, or else from the path in the node's own name. A node
/// with neither belongs to the layer before it, unless it has weights of its own.
std::string layer_of(const Node& node, const Values& inputs, const std::string& previous);

}  // namespace convoy::detail::onnx::importing
