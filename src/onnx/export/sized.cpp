// Operators whose sizes are formulas. Those become shape arithmetic in float64.
#include "onnx/export/rules.hpp"
#include "ops/size_formula.hpp"

namespace convoy::detail::onnx::exporting {
namespace {

Name list_of_one_double(GraphBuilder& graph, double number) {
  return graph.constant(GraphBuilder::array_of(Tensor::from_values<double>({1}, {number})));
}

/// An operation on one number takes b.
Name write_calculation(GraphBuilder& graph, Arithmetic operation, const Name& a, const Name& b) {
  const auto as_double = [&](const Name& x) { return graph.cast(x, DType::f64); };
  switch (operation) {
    case Arithmetic::add: return graph.add("Add", {a, b});
    case Arithmetic::subtract: return graph.add("Sub", {a, b});
    case Arithmetic::multiply: return graph.add("Mul", {a, b});
    case Arithmetic::divide: return graph.add("Div", {a, b});
    case Arithmetic::maximum: return graph.add("Max", {a, b});
    case Arithmetic::equal: return as_double(graph.add("Equal", {a, b}));
    case Arithmetic::less: return as_double(graph.add("Less", {a, b}));
    case Arithmetic::floor: return graph.add("Floor", {b});
    case Arithmetic::truncate: return as_double(graph.cast(b, DType::i64));
    case Arithmetic::round_to_f32: break;
  }
  return as_double(graph.cast(b, DType::f32));
}

Name write_formula(GraphBuilder& graph, const SizeFormula& formula, const Operands& x,
                   DType dtype) {
  const auto* alone = formula.size() == 1 ? std::get_if<double>(&formula.front()) : nullptr;
  if (alone && dtype == DType::i64) return graph.integers({whole_number(*alone)});
  Names stack;
  for (const FormulaTerm& term : formula) {
    if (const auto* number = std::get_if<double>(&term)) {
      stack.push_back(list_of_one_double(graph, *number));
    } else if (const auto* size = std::get_if<OperandSize>(&term)) {
      const auto axis = static_cast<int64_t>(size->axis);
      stack.push_back(graph.cast(graph.sizes(x[size->operand].name, axis, axis + 1), DType::f64));
    } else {
      const auto operation = std::get<Arithmetic>(term);
      const Name last = stack.back();
      if (!is_unary(operation)) stack.pop_back();
      stack.back() = write_calculation(graph, operation, stack.back(), last);
    }
  }
  return graph.cast(stack.back(), dtype);
}

Name write_reshape_to(GraphBuilder& graph, const ReshapeTo& op, const Operands& x) {
  // ONNX does not allow a literal 0 beside a -1.
  const bool is_literal = std::ranges::count(op.sizes, "-1") == 0;
  return graph.add("Reshape", {x[0].name, write_sizes(graph, op, x)},
                   {{"allowzero", int64_t{is_literal}}});
}

Name write_slice_to(GraphBuilder& graph, const SliceTo& op, const Operands& x) {
  const auto end = [&](size_t which) { return write_sizes(graph, {{op.sizes[which]}}, x); };
  return graph.add(
      "Slice", {x[0].name, end(0), end(1), graph.integers({op.axis}), graph.integers({op.step})});
}

Name write_pad_to(GraphBuilder& graph, const PadTo& op, const Operands& x) {
  constexpr std::array modes{"constant", "wrap", "reflect", "edge"};  // in Border's order
  const Sized pads{{"0", "0", op.sizes[0], op.sizes[1], "0", "0", op.sizes[2], op.sizes[3]}};
  return graph.add("Pad", {x[0].name, write_sizes(graph, pads, x)},
                   {{"mode", modes.at(static_cast<size_t>(op.border))}});
}

}  // namespace

Name write_sizes(GraphBuilder& graph, const Sized& op, const Operands& x, DType dtype) {
  if (op.sizes.empty()) return graph.cast(graph.integers({}), dtype);
  Names sizes;
  for (const std::string& text : op.sizes)
    sizes.push_back(write_formula(graph, parse_formula(text), x, dtype));
  return graph.concat(sizes, 0);
}

void add_sized_rules(Rules& rules) {
  rules.add<ReshapeTo>(write_reshape_to);
  rules.add<SliceTo>(write_slice_to);
  rules.add<PadTo>(write_pad_to);
  rules.add<BroadcastTo>([](GraphBuilder& graph, const Sized& op, const Operands& x) {
    return graph.add("Expand", {x[0].name, write_sizes(graph, op, x)});
  });
  rules.add<SizeValues>([](GraphBuilder& graph, const Sized& op, const Operands& x) {
    return write_sizes(graph, op, x, DType::f64);
  });
  rules.add<CountTo>([](GraphBuilder& graph, const Sized& op, const Operands& x) {
    return graph.cast(graph.count_to(graph.reshape(write_sizes(graph, op, x), {})), DType::f64);
  });
}

}  // namespace convoy::detail::onnx::exporting
