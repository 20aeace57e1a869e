#include <algorithm>
#include <ranges>

#include "ops/binary.hpp"
#include "ops/reduce.hpp"
#include "ops/registry.hpp"
#include "plan/passes.hpp"
#include "plan/patterns.hpp"
#include "plan/rewrite.hpp"

namespace convoy::detail {
namespace {

/// For each value, whether a product narrows what follows from it, with nothing between them that
/// needs full precision.
std::vector<bool> flows_to_a_product(const Graph& graph) {
  std::vector<bool> flows(graph.value_count());
  for (const Node& node : std::views::reverse(graph.nodes())) {
    const Precision precision = node.op.precision();
    if (precision == Precision::full || (precision != Precision::lowers && !flows[node.outputs[0]]))
      continue;
    const size_t data = std::min(node.op.data_operands(), node.inputs.size());
    for (size_t i = 0; i < data; ++i) flows[node.inputs[i]] = true;
  }
  return flows;
}

/// Whether a tensor in bfloat16 meets only smaller ones in float32, such as a scale or a mean.
bool only_adjusts_narrow_data(const Graph& graph, const Node& node, const Rewriter& rewriter) {
  if (!is_among(node.op, BinaryOps{}) || graph.type(node.outputs[0]).dtype != DType::f32)
    return false;
  bool has_data = false;
  for (const ValueId input : node.inputs) {
    if (graph.type(input).size() < graph.type(node.outputs[0]).size() ||
        op_of<Broadcast>(graph.producer(input)))
      continue;
    if (rewriter.type(rewriter[input]).dtype != DType::bf16) return false;
    has_data = true;
  }
  return has_data;
}

}  // namespace

Graph lower_precision(const Graph& graph) {
  const std::vector<bool> flows = flows_to_a_product(graph);
  Rewriter rewriter(graph);
  return rewriter.run([&](const Node& node) -> std::optional<ValueIds> {
    const Precision precision = node.op.precision();
    if (precision == Precision::any) return std::nullopt;

    // Only what the caller left in float32 is this pass's to change.
    ValueIds inputs = rewriter.translate(node.inputs);
    const auto is_free = [&](size_t i) { return graph.type(node.inputs[i]).dtype == DType::f32; };
    const size_t data = std::min(node.op.data_operands(), inputs.size());
    bool narrow = precision != Precision::full;
    const size_t deciding = precision == Precision::follows         ? data
                            : precision == Precision::follows_first ? 1
                                                                    : 0;
    for (size_t i = 0; i < deciding; ++i) {
      if (is_free(i) && rewriter.type(inputs[i]).dtype != DType::bf16) narrow = false;
    }
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!is_free(i)) continue;
      inputs[i] = rewriter.converted(inputs[i], narrow && i < data ? DType::bf16 : DType::f32);
    }
    ValueIds results = rewriter.emit(node.op, inputs);
    // The small operand keeps its digits, and only the result is narrowed.
    if (precision == Precision::follows && flows[node.outputs[0]] &&
        only_adjusts_narrow_data(graph, node, rewriter))
      results[0] = rewriter.converted(results[0], DType::bf16);
    return results;
  });
}

}  // namespace convoy::detail
