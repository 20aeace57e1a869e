#include "plan/patterns.hpp"

#include <algorithm>

#include "ops/binary.hpp"
#include "ops/convert.hpp"
#include "ops/pipeline.hpp"
#include "ops/product.hpp"
#include "ops/registry.hpp"
#include "plan/memory.hpp"

namespace convoy::detail {

Readers::Readers(const Graph& graph) : graph_(&graph), readers_(graph.value_count()) {
  for (const Node& node : graph.nodes()) {
    for (const ValueId value : node.inputs) readers_[value].push_back(&node);
  }
  for (const ValueId value : graph.outputs()) readers_[value].push_back(nullptr);
}

const Node* Readers::sole_source(ValueId value) const {
  const Node* source = of(value).size() == 1 ? graph_->producer(value) : nullptr;
  if (!source || !of(value).front()) return source;
  return std::any_of(source + 1, of(value).front(), writes_state) ? nullptr : source;
}

std::vector<std::vector<const Node*>> readers_through_aliases(const Graph& graph) {
  const ValueIds sources = alias_sources(graph);
  std::vector<std::vector<const Node*>> readers(graph.value_count());
  for (const Node& node : graph.nodes()) {
    if (node.op.as<Alias>()) continue;
    for (const ValueId input : node.inputs) readers[sources[input]].push_back(&node);
  }
  for (const ValueId output : graph.outputs()) readers[sources[output]].push_back(nullptr);
  return readers;
}

bool writes_state(const Node& node) { return !node.op.overwrites(node.inputs.size()).empty(); }

double multiplications_of(const Graph& graph, const Node& node) {
  if (const auto* pipeline = node.op.as<Pipeline>()) return pipeline->multiplications();
  const Op core = Product::of(node.op).core;
  const Types operands = graph.types(node.inputs);
  if (!is_among(core, ProductCores{})) return 0;
  const TensorType result = Product::of(node.op).core_result(operands);
  if (const auto* product = core.as<Matmul>())
    return static_cast<double>(result.size() * operands[0].dim(product->transpose_a ? 0 : 1));
  const ConvProblem conv = ConvProblem::of(core, operands, result);
  const int64_t filter_size = conv.w.size() / conv.w.dim(0);
  return static_cast<double>(conv.y.size() * filter_size);
}

bool adds_alike(const Graph& graph, const Node* node) {
  return op_of<Add>(node) && graph.type(node->inputs[0]) == graph.type(node->inputs[1]);
}

}  // namespace convoy::detail
