#include <set>

#include "ops/convert.hpp"
#include "plan/memory.hpp"
#include "plan/passes.hpp"
#include "plan/rewrite.hpp"

namespace convoy::detail {
namespace {

/// Reshape's kernel reorders on one side only: either its operand or its result is row-major.
ValueIds emit_reshape(Rewriter& rewriter, ValueId x, const Shape& shape) {
  const TensorType from = rewriter.type(x);
  const bool from_row_major = is_stored_row_major(from.shape);
  const bool to_row_major = is_stored_row_major(shape);
  // Channels-last pictures keep their order for as long as the batch and the channels stay.
  const bool only_pixels_move =
      from.rank() == 4 && shape.size() == 4 && from.dim(0) == shape[0] && from.dim(1) == shape[1];
  if ((from_row_major && to_row_major) || only_pixels_move) return rewriter.emit(Alias{shape}, {x});
  if (!from_row_major && !to_row_major) x = rewriter.emit(Reshape{{-1}}, {x}).front();
  return rewriter.emit(Reshape{shape, true}, {x});
}

}  // namespace

Graph settle_layouts(const Graph& graph) {
  // An alias of state would change along with it, so it is taken of a copy.
  const ValueIds owners = memory_owners(graph);
  std::set<ValueId> state;
  for (ValueId value = 0; value < std::ssize(owners); ++value) {
    if (owners[value] != value) state.insert({value, owners[value]});
  }
  Rewriter rewriter(graph);
  return rewriter.run([&](const Node& node) -> std::optional<ValueIds> {
    if (node.op.as<Convert>()) return std::nullopt;
    ValueIds inputs = rewriter.translate(node.inputs);
    for (ValueId& input : inputs) input = rewriter.converted(input, rewriter.type(input).dtype);
    if (node.op.as<Reshape>() || node.op.as<Detach>()) {
      if (state.contains(node.inputs[0]))
        inputs = rewriter.emit(Convert{rewriter.type(inputs[0]).dtype}, inputs);
      return emit_reshape(rewriter, inputs[0], graph.type(node.outputs[0]).shape);
    }
    return rewriter.emit(node.op, inputs);
  });
}

Graph separate_outputs(const Graph& graph) {
  const ValueIds owners = memory_owners(graph);
  std::set<ValueId> taken(graph.inputs().begin(), graph.inputs().end());
  Graph separated = graph;
  for (size_t i = 0; i < graph.outputs().size(); ++i) {
    const ValueId output = graph.outputs()[i];
    if (taken.insert(owners[output]).second) continue;
    separated.replace_output(i, separated.add(Convert{graph.type(output).dtype}, {output}).front());
  }
  return separated;
}

}  // namespace convoy::detail
