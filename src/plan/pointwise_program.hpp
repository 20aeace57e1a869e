// From groups of terms to the nodes that compute them.
#pragma once

#include "graph/backend.hpp"
#include "plan/pointwise_terms.hpp"

namespace convoy::detail {

/// The graph with each node that has a fragment replaced by the work in that fragment, as far as
/// anything needs it. The work of a single node stays that node.
Graph with_programs(const Graph& graph, const std::vector<std::optional<Fragment>>& fragments);

/// Nodes as programs, for passes that need more of them than their own kernels can do.
class ProgramForms {
 public:
  ProgramForms(const Graph& graph, const Fusions& fusions);

  /// With rows of this many channels, in the graph's values; nothing if the node has no such form.
  [[nodiscard]] std::optional<Node> of(const Node& node, int64_t channels) const;

 private:
  const Graph* graph_;
  DType narrowest_;
  ValueIds sources_;
};

}  // namespace convoy::detail
