// The checks and the order of an ONNX graph's nodes, inputs and outputs.
#pragma once

#include <set>
#include <string>
#include <vector>
#include "onnx/file.hpp"

namespace convoy::detail::onnx::importing {

// The order of an ONNX graph's nodes.

/// "Conv at node 'stem'" or, for a node without a name, by its first output.
std::string node_label(const Node& node);

/// Puts each node after those that it reads, and otherwise keeps the file's order. Throws for a
/// cycle, and for a tensor that is defined twice or never.
void sort_nodes(File& file);

/// The nodes of a sorted file that lead from the given tensors to the wanted ones. Throws if those
/// need anything else but initializers.
std::vector<const Node*> nodes_between(const File& file, const std::set<std::string>& given,
                                       const std::vector<std::string>& wanted);

// What the inputs and outputs of a graph must be, for it to run as it stands.

/// Throws, by node, for types that Convoy does not compute with.
void require_runnable_types(const File& file);

/// An input that gives at most its type may have any shape.
void free_unread_shapes(File& file);

/// It leaves the first axis alone, which may count the samples of another batch.
void require_fit(const File& file, const Tensors& inputs);

}  // namespace convoy::detail::onnx::importing
