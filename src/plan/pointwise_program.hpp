// From groups of terms to the nodes that compute them.
#pragma once

#include "plan/pointwise_terms.hpp"

namespace convoy::detail {

/// The graph with each node that has a fragment replaced by the work in that fragment, as far as
/// anything needs it. The work of a single node stays that node.
Graph with_programs(const Graph& graph, const std::vector<std::optional<Fragment>>& fragments);

}  // namespace convoy::detail
