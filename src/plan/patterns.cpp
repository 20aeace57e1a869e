#include "plan/patterns.hpp"

#include "ops/binary.hpp"

namespace convoy::detail {

Readers::Readers(const Graph& graph) : graph_(&graph), readers_(graph.value_count()) {
  for (const Node& node : graph.nodes()) {
    for (const ValueId value : node.inputs) readers_[value].push_back(&node);
  }
  for (const ValueId value : graph.outputs()) readers_[value].push_back(nullptr);
}

bool adds_alike(const Graph& graph, const Node* node) {
  return op_of<Add>(node) && graph.type(node->inputs[0]) == graph.type(node->inputs[1]);
}

}  // namespace convoy::detail
