#pragma once

#include <span>
#include <vector>

#include "graph/graph.hpp"

namespace convoy::detail {

/// For each value, the value whose memory it lives in: itself, unless it is an alias, is embedded
/// or has overwritten something.
ValueIds memory_owners(const Graph& graph);

/// For each value, the one that it is an alias of, or else itself.
ValueIds alias_sources(const Graph& graph);

/// Throws if a node reads a value whose memory an earlier node has overwritten.
void require_no_stale_reads(const Graph& graph);

/// The owners of those operands, among the `reusable` ones, that have the type of the node's first
/// result and are not also among its other operands.
ValueIds overwritable(const Graph& graph, const Node& node, std::span<const size_t> reusable,
                      const ValueIds& owners);

/// Memory that is in use from one node to another, both included.
struct Lifetime {
  int64_t bytes = 0;
  size_t first = 0;
  size_t last = 0;
};

struct ArenaLayout {
  std::vector<int64_t> offsets;
  int64_t bytes = 0;
};

/// Places blocks so that no two overlap in both time and space: the largest first, each in the
/// lowest gap that holds it.
ArenaLayout pack_arena(std::span<const Lifetime> blocks);

}  // namespace convoy::detail
