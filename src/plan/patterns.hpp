// What passes ask of a graph when they look for a pattern.
#pragma once

#include "graph/graph.hpp"

namespace convoy::detail {

/// The nodes that read each value.
class Readers {
 public:
  explicit Readers(const Graph& graph);

  /// In the graph's order, once for each time that they read it. Null stands for an output.
  [[nodiscard]] const std::vector<const Node*>& of(ValueId value) const { return readers_[value]; }

  /// The value's producer, if it can move to its only reader: no write to state lies between them.
  [[nodiscard]] const Node* sole_source(ValueId value) const;

  /// The first node of this kind that has the value as its operand at `position`, or null.
  template <class Definition>
  [[nodiscard]] const Node* find(ValueId value, size_t position = 0) const {
    for (const Node* node : of(value)) {
      if (node && node->op.as<Definition>() && node->inputs[position] == value) return node;
    }
    return nullptr;
  }

 private:
  const Graph* graph_;
  std::vector<std::vector<const Node*>> readers_;
};

/// For each value that is no alias, the nodes that read it or an alias of it. Null stands for an
/// output.
std::vector<std::vector<const Node*>> readers_through_aliases(const Graph& graph);

/// The node's definition, or null if it is another operator or there is no node.
template <class Definition>
const Definition* op_of(const Node* node) {
  return node ? node->op.as<Definition>() : nullptr;
}

bool writes_state(const Node& node);

/// Those of a convolution or a matrix product, with or without an epilogue; else 0.
CONVOY_EXPORT double multiplications_of(const Graph& graph, const Node& node);

/// Whether the node adds two tensors of one shape.
bool adds_alike(const Graph& graph, const Node* node);

}  // namespace convoy::detail
