// The order of an ONNX graph's nodes.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "model/onnx/file.hpp"

namespace convoy::detail::onnx::importing {

/// "Conv at node 'stem'" or, for a node without a name, by its first output.
std::string node_label(const Node& node);

/// Puts each node after those that it reads, and otherwise keeps the file's order. Throws for a
/// cycle, and for a tensor that is defined twice or never.
void sort_nodes(File& file);

/// The nodes of a sorted file that lead from the given tensors to the wanted ones. Throws if those
/// need anything else but initializers.
std::vector<const Node*> nodes_between(const File& file, const std::set<std::string>& given,
                                       const std::vector<std::string>& wanted);

}  // namespace convoy::detail::onnx::importing
