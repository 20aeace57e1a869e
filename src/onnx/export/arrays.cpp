// Operators that convert, rearrange and reduce tensors of any rank.
#include <algorithm>

#include "onnx/export/rules.hpp"
#include "ops/convert.hpp"
#include "ops/indexing.hpp"
#include "ops/reduce.hpp"

namespace convoy::detail::onnx::exporting {
namespace {

/// Transpose takes no negative axes, and ONNX Runtime's reductions ignore them in an empty tensor.
Integers from_the_front(Integers axes, const TensorType& x) {
  for (int64_t& axis : axes) axis = forward_axis(axis, x.rank());
  return axes;
}

Name write_convert(GraphBuilder& graph, const Convert& op, const Operands& x) {
  return op.dtype == x[0].type.dtype ? x[0].name : graph.cast(x[0].name, op.dtype);
}

Name write_reshape(GraphBuilder& graph, const Reshape& op, const Operands& x) {
  if (op.shape == Shape{0, -1} && !op.literal) return graph.add("Flatten", {x[0].name});
  if (!op.literal || std::ranges::count(op.shape, 0) == 0)
    return graph.reshape(x[0].name, op.shape);
  return graph.add("Reshape", {x[0].name, graph.integers(op.shape)}, {{"allowzero", int64_t{1}}});
}

Name write_slice(GraphBuilder& graph, const Slice& op, const Operands& x) {
  return graph.add("Slice", {x[0].name, graph.integers({op.begin}), graph.integers({op.end}),
                             graph.integers({op.axis}), graph.integers({op.step})});
}

Name write_argmax(GraphBuilder& graph, const ArgMax& op, const Operands& x) {
  return graph.add("ArgMax", {x[0].name},
                   {{"axis", op.axes.front()}, {"keepdims", int64_t{op.keep_axes}}});
}

auto reduction_by(const char* twin) {
  return [twin](GraphBuilder& graph, const Reduction& op, const Operands& x) {
    return graph.reduce(twin, x[0].name, from_the_front(op.axes, x[0].type), op.keep_axes);
  };
}

}  // namespace

void add_array_rules(Rules& rules) {
  rules.add<Convert>(write_convert);
  rules.add<Detach>([](GraphBuilder&, const Detach&, const Operands& x) { return x[0].name; });
  rules.add<Reshape>(write_reshape);
  rules.add<Permute>([](GraphBuilder& graph, const Permute& op, const Operands& x) {
    return graph.transpose(x[0].name, from_the_front(op.order, x[0].type));
  });
  rules.add<Slice>(write_slice);
  rules.add<Take>([](GraphBuilder& graph, const Take& op, const Operands& x) {
    return graph.gather(x[0].name, op.axis, x[1].name);
  });
  rules.add<Concat>([](GraphBuilder& graph, const Concat& op, const Operands& x) {
    return graph.concat(Rules::names_in(x), op.axis);
  });
  rules.add<Sum>(reduction_by("ReduceSum"));
  rules.add<Mean>(reduction_by("ReduceMean"));
  rules.add<Max>(reduction_by("ReduceMax"));
  rules.add<ArgMax>(write_argmax);
}

}  // namespace convoy::detail::onnx::exporting
