#include <algorithm>
#include <set>
#include "ops/convert.hpp"
#include "ops/reduce.hpp"
#include "ops/resample.hpp"
#include "ops/unary.hpp"
#include "plan/passes.hpp"
#include "plan/patterns.hpp"
#include "plan/rewrite.hpp"

namespace convoy::detail {
namespace {

/// The node before this one, if the two average along one axis each, or are the gradients of that.
template <class Definition>
const Node* first_of_two_averages(const Graph& graph, const Node& last) {
  const auto averages = [](const Definition* op) {
    return op && op->filter == Filter::area && op->size == 1;
  };
  const auto* second = last.op.as<Definition>();
  if (!averages(second) || graph.type(last.outputs[0]).size() == 0) return nullptr;
  const Node* before = graph.producer(last.inputs[0]);
  const auto* first = op_of<Definition>(before);
  return averages(first) && first->axis != second->axis ? before : nullptr;
}

}  // namespace

Graph average_planes_at_once(const Graph& graph) {
  Rewriter rewriter(graph);
  return remove_dead_nodes(rewriter.run([&](const Node& node) -> std::optional<ValueIds> {
    if (const Node* first = first_of_two_averages<Resample>(graph, node)) {
      const ValueIds mean = rewriter.emit(Mean{{{2, 3}, true}}, rewriter.translate(first->inputs));
      return ValueIds{rewriter.converted(mean[0], graph.type(node.outputs[0]).dtype)};
    }
    const Node* first = first_of_two_averages<ResampleGrad>(graph, node);
    if (!first) return std::nullopt;
    const TensorType& dx = graph.type(node.outputs[0]);
    const Unary<Quotient> share{{static_cast<double>(dx.dim(2) * dx.dim(3))}};
    return rewriter.emit(Broadcast{dx.shape},
                         rewriter.emit(share, rewriter.translate(first->inputs)));
  }));
}

Graph resample_planes_at_once(const Graph& graph) {
  const Readers readers(graph);
  // The taps of a pixel are then few, and the kernel's indices have 31 bits.
  const auto is_moderate = [&](const Node* node) {
    const Resampling* op = node ? resampling_of(node->op) : nullptr;
    if (!op || op->alignment == Alignment::tf_crop_and_resize) return false;
    const TensorType &x = graph.type(node->inputs[0]), &y = graph.type(node->outputs[0]);
    const auto [shorter, longer] = std::minmax({x.dim(2 + op->axis), y.dim(2 + op->axis)});
    return x.dtype != DType::f64 && x.size() > 0 && longer <= ResampleBoth::most_scale * shorter &&
           longer <= ResampleBoth::longest && x.dim(1) <= ResampleBoth::longest &&
           std::max(x.size(), y.size()) < INT32_MAX;
  };
  Rewriter rewriter(graph);
  std::set<const Node*> joined;
  return rewriter.run([&](const Node& second) -> std::optional<ValueIds> {
    if (!is_moderate(&second)) return std::nullopt;
    const Node* first = readers.sole_source(second.inputs[0]);
    if (!is_moderate(first) || joined.contains(first) ||
        resampling_of(first->op)->axis == resampling_of(second.op)->axis)
      return std::nullopt;
    joined.insert(&second);
    return rewriter.emit(ResampleBoth{first->op, second.op}, rewriter.translate(first->inputs));
  });
}

}  // namespace convoy::detail
