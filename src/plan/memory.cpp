#include "plan/memory.hpp"

#include <algorithm>
#include <numeric>

#include "base/errors.hpp"
#include "ops/convert.hpp"
#include "ops/product.hpp"

namespace convoy::detail {

ValueIds memory_owners(const Graph& graph) {
  ValueIds owners(graph.value_count());
  std::iota(owners.begin(), owners.end(), 0);
  for (const Node& node : graph.nodes()) {
    const std::vector<int> shared =
        node.op.as<Alias>() ? std::vector{0} : node.op.overwrites(node.inputs.size());
    for (size_t i = 0; i < shared.size(); ++i) {
      owners[node.outputs[i]] = owners[node.inputs[shared[i]]];
    }
  }
  for (const auto& [part, place] : graph.embeddings()) owners[part] = owners[place.whole];
  return owners;
}

ValueIds alias_sources(const Graph& graph) {
  ValueIds sources(graph.value_count());
  std::iota(sources.begin(), sources.end(), 0);
  for (const Node& node : graph.nodes()) {
    if (node.op.as<Alias>()) sources[node.outputs[0]] = sources[node.inputs[0]];
  }
  return sources;
}

void require_no_stale_reads(const Graph& graph) {
  const ValueIds owners = memory_owners(graph);
  std::vector<int> writes(graph.value_count());
  std::vector<int> writes_when_made(graph.value_count());
  const auto check = [&](ValueId value, const std::string& reader) {
    if (writes_when_made[value] == writes[owners[value]]) return;
    fail(
        "{} needs {} as it was before an update overwrote it; compute the loss after that "
        "update, or take its gradient before",
        reader, graph.type(value));
  };
  for (const Node& node : graph.nodes()) {
    for (const ValueId input : node.inputs) check(input, node.label());
    const bool overwrites = !node.op.overwrites(node.inputs.size()).empty();
    for (const ValueId output : node.outputs) {
      if (overwrites) ++writes[owners[output]];
      writes_when_made[output] = writes[owners[output]];
    }
  }
}

ValueIds overwritable(const Graph& graph, const Node& node, std::span<const size_t> reusable,
                      const ValueIds& owners) {
  ValueIds found;
  ValueIds needed;
  const TensorType& y = graph.type(node.outputs[0]);
  const bool has_program = node.op.as<Pointwise>() || Product::of(node.op).program;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const TensorType& x = graph.type(node.inputs[i]);
    // A program reads its large operands in the order in which it writes, whatever their shapes.
    const bool fits = has_program ? x.dtype == y.dtype && x.size() == y.size() : x == y;
    const bool may_go =
        std::ranges::count(reusable, i) > 0 && fits && x.is_native() && y.is_native();
    (may_go ? found : needed).push_back(owners[node.inputs[i]]);
  }
  std::erase_if(found, [&](ValueId owner) { return std::ranges::count(needed, owner) > 0; });
  return found;
}

ArenaLayout pack_arena(std::span<const Lifetime> blocks) {
  constexpr int64_t alignment = 256;
  std::vector<size_t> order(blocks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](size_t i) { return blocks[i].bytes; });

  ArenaLayout layout{std::vector<int64_t>(blocks.size())};
  const auto offset_of = [&](size_t i) { return layout.offsets[i]; };
  const auto padded = [&](size_t i) { return ceil_div(blocks[i].bytes, alignment) * alignment; };
  std::vector<size_t> placed;  // by offset
  for (const size_t next : order) {
    int64_t offset = 0;
    for (const size_t other : placed) {
      if (blocks[other].last < blocks[next].first || blocks[next].last < blocks[other].first) {
        continue;
      }
      if (offset + padded(next) <= offset_of(other)) break;
      offset = std::max(offset, offset_of(other) + padded(other));
    }
    layout.offsets[next] = offset;
    layout.bytes = std::max(layout.bytes, offset + padded(next));
    placed.insert(std::ranges::upper_bound(placed, offset, {}, offset_of), next);
  }
  return layout;
}

}  // namespace convoy::detail
