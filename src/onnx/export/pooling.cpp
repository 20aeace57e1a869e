// Pooling, and the way back. A MaxPool's slots travel as ONNX's indices, which count through the
// whole tensor; Convoy's own count within one plane.
#include <algorithm>

#include "onnx/export/rules.hpp"
#include "ops/pooling.hpp"

namespace convoy::detail::onnx::exporting {
namespace {

/// `applied` is the padding that the operand has already got.
NodeAttributes pooling_attributes(const Pooling& op, Size2 applied = {0, 0}) {
  // ceil_mode pads the far side by another stride - 1, but drops a window that would start in the
  // padding. Opset 19 does not drop it, so where that can happen the far padding is spelt out.
  const Size2& padding = op.window.padding;
  const auto reach = [&](int axis) { return padding[axis] + op.window.stride[axis] - 1; };
  const bool spelt_out = op.ceil_mode && (reach(0) >= op.size[0] || reach(1) >= op.size[1]);
  const auto far_side = [&](int axis) {
    return (spelt_out ? std::min(reach(axis), op.size[axis] - 1) : padding[axis]) - applied[axis];
  };
  return {{"kernel_shape", Integers{op.size[0], op.size[1]}},
          {"strides", Integers{op.window.stride[0], op.window.stride[1]}},
          {"pads",
           Integers{padding[0] - applied[0], padding[1] - applied[1], far_side(0), far_side(1)}},
          {"ceil_mode", int64_t{op.ceil_mode && !spelt_out}}};
}

Names write_max_pool(GraphBuilder& graph, const MaxPool& op, const Operands& x) {
  return graph.add_pair("MaxPool", {x[0].name}, pooling_attributes(op));
}

Name write_avg_pool(GraphBuilder& graph, const AvgPool& op, const Operands& x) {
  const auto [rows, columns] = op.window.padding;
  const bool counts_padding = op.count_padding && rows + columns > 0;
  if (counts_padding && op.ceil_mode) {
    // The padding counts and the overhang does not, which count_include_pad cannot say.
    const Name padded =
        graph.add("Pad", {x[0].name, graph.integers({0, 0, rows, columns, 0, 0, rows, columns})});
    return graph.add("AveragePool", {padded}, pooling_attributes(op, op.window.padding));
  }
  NodeAttributes attributes = pooling_attributes(op);
  attributes["count_include_pad"] = int64_t{counts_padding};
  return graph.add("AveragePool", {x[0].name}, std::move(attributes));
}

Name size_of_two_axes(GraphBuilder& graph, const Name& x, int64_t first) {
  return graph.add("Mul", {graph.size(x, first), graph.size(x, first + 1)});
}

Name write_pool_indices(GraphBuilder& graph, const PoolIndices&, const Operands& x) {
  return graph.add("Mod", {x[0].name, size_of_two_axes(graph, x[1].name, 2)});
}

Name indices_through_tensor(GraphBuilder& graph, const Operand& indices, const Operand& like) {
  if (indices.made_by<PoolIndices>() && indices.sources[1]->name == like.name) {
    return indices.sources[0]->name;
  }
  const Name planes = graph.count_to(size_of_two_axes(graph, indices.name, 0));
  const Name starts = graph.add("Mul", {planes, size_of_two_axes(graph, like.name, 2)});
  return graph.add("Add", {indices.name, graph.reshape(starts, {-1, indices.type.dim(1), 1, 1})});
}

Name write_unpool(GraphBuilder& graph, const Unpool& op, const Operands& x) {
  const Name indices = indices_through_tensor(graph, x[1], x[2]);
  const Name shape = graph.concat({graph.sizes(x[0].name, 0, 2), graph.sizes(x[2].name, 2)}, 0);
  const auto unpool_to = [&](const Name& sizes) {
    // The window only serves to infer a shape, and the shape is given.
    return graph.add("MaxUnpool", {x[0].name, indices, sizes}, {{"kernel_shape", Integers{1, 1}}});
  };
  if (x[0].type.size() <= op.infer(x[0].type, x[1].type, x[2].type).size()) return unpool_to(shape);
  // ONNX Runtime wants room for every value, even where windows overlap. Pooling at most doubles a
  // side, and the indices fill only the first quarter of a tensor whose sides are doubled.
  const Name roomy = unpool_to(graph.add("Mul", {shape, graph.integers({1, 1, 2, 2})}));
  return graph.add("Reshape", {graph.slice(graph.reshape(roomy, {4, -1}), 0, 0, 1), shape});
}

Name write_adaptive_max_pool(GraphBuilder& graph, const AdaptiveMaxPool& op, const Operands& x) {
  if (op.size == Size2{1, 1}) return graph.add("GlobalMaxPool", {x[0].name});
  Name y = x[0].name;
  for (const int64_t axis : {2, 3}) {
    const Cells cells = cut_into_cells(graph, y, axis, graph.integer(op.size[axis - 2]));
    y = graph.reduce("ReduceMax", cells.pixels, {axis + 1}, false);
  }
  return y;
}

}  // namespace

Cells cut_into_cells(GraphBuilder& graph, const Name& x, int64_t axis, const Name& count) {
  const Name one = graph.integer(1);
  const Name extent = graph.size(x, axis);
  // As in adaptive_range: cell p has the pixels from p * extent / count to ((p + 1) * extent - 1) /
  // count, of which there are at most (extent - 1) / count + 2.
  const Name scaled = graph.add("Mul", {graph.reshape(graph.count_to(count), {-1, 1}), extent});
  const Name span = graph.add("Sub", {extent, one});
  const Name first = graph.add("Div", {scaled, count});
  const Name last = graph.add("Div", {graph.add("Add", {scaled, span}), count});
  const Name longest = graph.add("Add", {graph.add("Div", {span, count}), graph.integer(2)});
  const Name places = graph.add("Add", {first, graph.count_to(longest)});
  return {graph.gather(x, axis, graph.add("Min", {places, last})),
          graph.add("LessOrEqual", {places, last})};
}

void add_pooling_rules(Rules& rules) {
  rules.add<MaxPool>(write_max_pool);
  rules.add<AvgPool>(write_avg_pool);
  rules.add<PoolIndices>(write_pool_indices);
  rules.add<Unpool>(write_unpool);
  rules.add<AdaptiveMaxPool>(write_adaptive_max_pool);
}

}  // namespace convoy::detail::onnx::exporting
