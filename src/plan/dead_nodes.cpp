#include <algorithm>
#include <ranges>

#include "plan/passes.hpp"
#include "plan/rewrite.hpp"

namespace convoy::detail {

Graph remove_dead_nodes(const Graph& graph) {
  std::vector<bool> needed(graph.value_count());
  const auto is_live = [&](const Node& node) {
    return !node.op.overwrites(node.inputs.size()).empty() ||
           std::ranges::any_of(node.outputs, [&](ValueId value) -> bool { return needed[value]; });
  };
  for (const ValueId output : graph.outputs()) needed[output] = true;
  for (const Node& node : std::views::reverse(graph.nodes())) {
    if (!is_live(node)) continue;
    for (const ValueId input : node.inputs) needed[input] = true;
  }
  return Rewriter(graph).run([&](const Node& node) -> std::optional<ValueIds> {
    if (is_live(node)) return std::nullopt;
    return ValueIds{};
  });
}

}  // namespace convoy::detail
