#include "ops/convert.hpp"
#include "plan/passes.hpp"
#include "plan/patterns.hpp"
#include "plan/rewrite.hpp"

namespace convoy::detail {

Graph batch_casts(const Graph& graph) {
  // A cast of its own moves packs, which is faster for so many elements.
  constexpr int64_t worth_a_launch = 1 << 22;
  // The input that a node narrows, perhaps under another shape.
  const auto narrowed_by = [&](const Node& node) -> std::optional<ValueId> {
    const auto* convert = node.op.as<Convert>();
    if (!convert || convert->dtype != DType::bf16) return std::nullopt;
    const Node* alias = graph.producer(node.inputs[0]);
    const ValueId source = op_of<Alias>(alias) ? alias->inputs[0] : node.inputs[0];
    const TensorType& type = graph.type(source);
    if (graph.producer(source) || type.dtype != DType::f32 || !type.is_native() ||
        !graph.type(node.inputs[0]).is_native() || type.size() >= worth_a_launch)
      return std::nullopt;
    return source;
  };
  ValueIds sources;
  for (const Node& node : graph.nodes()) {
    if (const std::optional<ValueId> source = narrowed_by(node)) sources.push_back(*source);
  }
  if (sources.empty()) return graph;

  Rewriter rewriter(graph);
  const ValueIds narrowed = rewriter.emit(NarrowAll{}, rewriter.translate(sources));
  auto next = narrowed.begin();
  return rewriter.run([&](const Node& node) -> std::optional<ValueIds> {
    if (!narrowed_by(node)) return std::nullopt;
    const Node* alias = graph.producer(node.inputs[0]);
    return alias ? rewriter.emit(alias->op, {*next++}) : ValueIds{*next++};
  });
}

}  // namespace convoy::detail
