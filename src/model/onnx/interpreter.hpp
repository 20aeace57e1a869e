// Goes through an ONNX graph, and applies each node's rule.
#pragma once

#include "model/onnx/step.hpp"

namespace convoy::detail::onnx::importing {

using NamedValues = std::map<std::string, Value, std::less<>>;

bool is_supported(const Node& node);

/// Throws with every operator that the graph's outputs need, and that is not supported.
void require_supported(const File& file);

/// The wanted tensors, from the given ones and the initializers. Throws before it starts with every
/// operator on the way that is not supported; any later error names its node.
Values interpret(const File& file, NamedValues given, const std::vector<std::string>& wanted,
                 const Target& target);

}  // namespace convoy::detail::onnx::importing
