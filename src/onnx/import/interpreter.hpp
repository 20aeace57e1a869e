// Goes through an ONNX graph, and applies each node's rule.
#pragma once

#include "onnx/import/step.hpp"
#include "onnx/import/value.hpp"

namespace convoy::detail::onnx::importing {

using NamedValues = std::map<std::string, Value, std::less<>>;

bool is_supported(const Node& node);

/// Throws with every operator that the graph's outputs need, and that is not supported.
void require_supported(const File& file);

/// The wanted tensors, from the given ones and the initializers. Throws before it starts with every
/// operator on the way that is not supported; any later error names its node.
Values interpret(const File& file, NamedValues given, const std::vector<std::string>& wanted,
                 const Target& target);

// Dotted names for the layers of an ONNX graph, such as "layer1.0.conv1".

/// From the name of one of the node's weights, or else from the path in the node's own name. A node
/// with neither belongs to the layer before it, unless it has weights of its own.
std::string layer_of(const Node& node, const Values& inputs, const std::string& previous);

}  // namespace convoy::detail::onnx::importing
