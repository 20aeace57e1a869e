// Whether one sample's result can depend on the other samples of its batch.
#pragma once

#include "graph/graph.hpp"

namespace convoy::detail {

/// Whether the graph's structure shows that it takes twice the batch, and gives each sample what it
/// would give that sample alone. The graph is traced to be stored. `batched` are those of its
/// inputs whose first axis counts the samples, and the results must count them there too.
bool keeps_samples_apart(const Graph& graph, const ValueIds& batched);

}  // namespace convoy::detail
