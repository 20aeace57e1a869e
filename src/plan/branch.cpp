#include "plan/plan.hpp"

#include <algorithm>
#include <set>

#include "ops/product.hpp"
#include "ops/update.hpp"
#include "plan/memory.hpp"
#include "plan/patterns.hpp"

namespace convoy::detail {
namespace {

constexpr int64_t few_bytes = 16 << 20;

/// The steps on the branch hold on to their memory. This bounds it by a small share of all that
/// the graph writes.
int64_t most_bytes_aside(const Graph& graph) {
  int64_t written = 0;
  for (const Node& node : graph.nodes()) written += graph.type(node.outputs[0]).bytes();
  return std::clamp<int64_t>(written / 32, few_bytes, 200 << 20);
}

/// Whether the node belongs to the end of a training step.
bool closes_step(const Node* node) {
  return op_of<CheckGradients>(node) || (node && writes_state(*node));
}

int64_t bytes_held(const Graph& graph, const Plan::Step& step) {
  int64_t bytes = step.kernel.workspace_bytes;
  for (const ValueId input : graph.nodes()[step.node].inputs) bytes += graph.type(input).bytes();
  return bytes;
}

/// A large product that is bound by arithmetic fills the GPU alone, and only slows its neighbour.
bool leaves_room(const Graph& graph, const Node& node, int64_t bytes) {
  constexpr double multiplications_in_a_byte = 100;
  return bytes <= few_bytes ||
         multiplications_of(graph, node) < multiplications_in_a_byte * static_cast<double>(bytes);
}

/// Whether both nodes convolve the same tensor, as a block and its shortcut do.
bool are_siblings(const Node& first, const Node& second) {
  return Product::of(first.op).core.as<Conv2d>() && Product::of(second.op).core.as<Conv2d>() &&
         first.inputs[0] == second.inputs[0];
}

}  // namespace

void set_steps_aside(const Graph& graph, std::span<Plan::Step> steps) {
  const Readers readers(graph);
  const ValueIds owners = memory_owners(graph);
  const auto can_wait = [&](ValueId value) {
    return std::ranges::all_of(readers.of(value), closes_step);
  };
  std::set<ValueId> unfinished;
  const auto is_unfinished = [&](ValueId value) { return unfinished.contains(owners[value]); };
  const int64_t most_bytes = most_bytes_aside(graph);
  int64_t held = 0;
  for (size_t i = 0; i < steps.size(); ++i) {
    const Node& node = graph.nodes()[steps[i].node];
    const Node* next = i + 1 < steps.size() ? &graph.nodes()[steps[i + 1].node] : nullptr;
    const int64_t bytes = bytes_held(graph, steps[i]);
    steps[i].is_aside = next && !closes_step(next) && !closes_step(&node) && bytes <= most_bytes &&
                        leaves_room(graph, node, bytes) &&
                        (std::ranges::all_of(node.outputs, can_wait) || are_siblings(node, *next));
    const bool is_full = steps[i].is_aside && held + bytes > most_bytes;
    steps[i].joins = !unfinished.empty() && (closes_step(&node) || is_full ||
                                             std::ranges::any_of(node.inputs, is_unfinished));
    if (steps[i].joins) {
      held = 0;
      unfinished.clear();
    }
    if (!steps[i].is_aside) continue;
    held += bytes;
    for (const ValueId output : node.outputs) unfinished.insert(owners[output]);
  }
}

std::vector<size_t> ends_of(std::span<const Plan::Step> steps) {
  std::vector<size_t> ends(steps.size());
  size_t next_join = steps.size();
  for (size_t i = steps.size(); i-- > 0;) {
    ends[i] = steps[i].is_aside ? next_join - 1 : i;
    if (steps[i].joins) next_join = i;
  }
  return ends;
}

}  // namespace convoy::detail
