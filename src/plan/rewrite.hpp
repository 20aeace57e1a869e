#pragma once

#include <functional>
#include <optional>

#include "graph/graph.hpp"

namespace convoy::detail {

/// Builds a new graph from an old one, node by node. Values of the two do not mix: `[]` and
/// `translate` lead from old to new, and `emit` takes new ones.
class Rewriter {
 public:
  /// What stands for the node's outputs, or nothing to have the node copied.
  using Rule = std::function<std::optional<ValueIds>(const Node&)>;

  explicit Rewriter(const Graph& old) : Rewriter(old, old.inputs()) {}
  /// Keeps only these of its inputs.
  Rewriter(const Graph& old, const ValueIds& inputs);

  [[nodiscard]] ValueId operator[](ValueId old) const { return translation_.at(old); }
  [[nodiscard]] ValueIds translate(const ValueIds& old) const;
  [[nodiscard]] const TensorType& type(ValueId value) const { return graph_.type(value); }

  /// Adds a node, by default in the layer of the one being rewritten.
  ValueIds emit(const Op& op, const ValueIds& inputs, std::string_view layer = {});
  /// `value` in another type, converted at most once however often it is asked for.
  ValueId converted(ValueId value, DType dtype);

  /// Applies the rule to each node in order. The graph's outputs keep their types.
  Graph run(const Rule& rule);

  /// Stands for an output that nothing reads.
  static constexpr ValueId dropped = -1;

 private:
  const Graph& old_;
  Graph graph_;
  ValueIds translation_;
  std::string_view layer_;
  std::map<std::pair<ValueId, DType>, ValueId> conversions_;
};

/// The graph with these nodes, which are in its values, in place of its own. They need not include
/// the aliases.
Graph rebuilt(const Graph& graph, const std::vector<Node>& nodes);

}  // namespace convoy::detail
