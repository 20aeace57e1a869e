// Functions of each element, or of each pair of them.
#include <numbers>

#include "onnx/export/rules.hpp"
#include "ops/binary.hpp"
#include "ops/random.hpp"
#include "ops/unary.hpp"

namespace convoy::detail::onnx::exporting {
namespace {

/// Twice the normal distribution.
Name one_plus_erf(GraphBuilder& graph, const Name& x) {
  const Name scaled = graph.add("Div", {x, graph.real(std::numbers::sqrt2)});
  return graph.line(graph.add("Erf", {scaled}), 1, 1);
}

/// Gelu itself came with opset 20. This is the order of operations that runtimes fuse.
Name write_gelu(GraphBuilder& graph, const Gelu&, const Operands& x) {
  return graph.line(graph.add("Mul", {x[0].name, one_plus_erf(graph, x[0].name)}), 0.5, 0);
}

Name write_clamp(GraphBuilder& graph, const Clamp& op, const Operands& x) {
  return graph.add("Clip", {x[0].name, graph.real(op.low), graph.real(op.high)});
}

/// sqrt(2) erfinv(2p - 1), by the polynomial in w = -log(4p(1 - p)) of Mike Giles's "Approximating
/// the erfinv function". It holds for w below 5, and the clamp keeps w below 4.2.
Name write_normal_quantile(GraphBuilder& graph, const NormalQuantile&, const Operands& x) {
  constexpr std::array coefficients{2.81022636e-08,  3.43273939e-07, -3.5233877e-06,
                                    -4.39150654e-06, 0.00021858087,  -0.00125372503,
                                    -0.00417768164,  0.246640727,    1.50140941};
  const Name p = write_clamp(graph, NormalQuantile::range(), x);
  const Name centred_w =
      graph.line(graph.add("Log", {graph.add("Mul", {p, graph.line(p, -4, 4)})}), -1, -2.5);
  Name series = graph.real(coefficients.front());
  for (const double coefficient : std::span(coefficients).subspan(1)) {
    series = graph.line(graph.add("Mul", {series, centred_w}), 1, coefficient);
  }
  constexpr double root = std::numbers::sqrt2;
  return graph.add("Mul", {series, graph.line(p, 2 * root, -root)});
}

Name write_prelu(GraphBuilder& graph, const Prelu& op, const Operands& x) {
  if (op.infer(x[0].type, x[1].type) == x[0].type) return graph.add("PRelu", Rules::names_in(x));
  // PRelu broadcasts only its slopes.
  const Name positive = graph.add("Relu", {x[0].name});
  const Name negative = graph.add("Min", {x[0].name, graph.real(0)});
  return graph.add("Add", {positive, graph.add("Mul", {negative, x[1].name})});
}

/// Not a Dropout node, which runtimes remove.
Name write_dropout(GraphBuilder& graph, const Dropout& op, const Operands& x) {
  if (!op.always) return x[0].name;
  const Name draws = graph.add("RandomUniformLike", {x[0].name});
  const Name kept = graph.to_real(graph.add("GreaterOrEqual", {draws, graph.real(op.probability)}));
  return graph.add("Mul", {x[0].name, graph.line(kept, 1 / (1 - op.probability), 0)});
}

auto comparison_by(const char* twin) {
  return [twin](GraphBuilder& graph, const Broadcasting&, const Operands& x) {
    return graph.to_real(graph.add(twin, Rules::names_in(x)));
  };
}

Name write_masked(GraphBuilder& graph, const Masked&, const Operands& x) {
  const Name zero = graph.real(0);
  return graph.add("Where", {graph.add("Equal", {x[1].name, zero}), zero, x[0].name});
}

void add_activation_rules(Rules& rules) {
  rules.add_twin<Unary<Relu>>("Relu");
  rules.add_twin<Unary<Sigmoid>>("Sigmoid");
  rules.add_twin<Unary<LogisticOutput>>("Sigmoid");
  rules.add_twin<Unary<Tanh>>("Tanh");
  rules.add_twin<Unary<Softplus>>("Softplus");
  rules.add_twin<Unary<HardSwish>>("HardSwish");
  rules.add<Unary<Clamp>>(write_clamp);
  rules.add<Unary<Gelu>>(write_gelu);
  rules.add<Unary<NormalQuantile>>(write_normal_quantile);
  rules.add<Prelu>(write_prelu);
  rules.add<Unary<LeakyRelu>>([](GraphBuilder& graph, const LeakyRelu& op, const Operands& x) {
    return graph.add("LeakyRelu", {x[0].name}, {{"alpha", static_cast<float>(op.leak)}});
  });
  rules.add<Unary<Elu>>([](GraphBuilder& graph, const Elu& op, const Operands& x) {
    return graph.add("Elu", {x[0].name}, {{"alpha", static_cast<float>(op.alpha)}});
  });
  rules.add<Unary<Silu>>([](GraphBuilder& graph, const Silu&, const Operands& x) {
    return graph.add("Mul", {x[0].name, graph.add("Sigmoid", {x[0].name})});
  });
  rules.add<Unary<HardSigmoid>>([](GraphBuilder& graph, const HardSigmoid&, const Operands& x) {
    return graph.add("HardSigmoid", {x[0].name}, {{"alpha", 1.0F / 6}, {"beta", 0.5F}});
  });
  rules.add<Unary<NormalCdf>>([](GraphBuilder& graph, const NormalCdf&, const Operands& x) {
    return graph.line(one_plus_erf(graph, x[0].name), 0.5, 0);
  });
}

void add_arithmetic_rules(Rules& rules) {
  rules.add_twin<Add>("Add");
  rules.add_twin<Subtract>("Sub");
  rules.add_twin<Multiply>("Mul");
  rules.add_twin<Divide>("Div");
  rules.add_twin<Maximum>("Max");
  rules.add_twin<Power>("Pow");
  rules.add<Remainder>([](GraphBuilder& graph, const Remainder&, const Operands& x) {
    return graph.add("Mod", Rules::names_in(x), {{"fmod", int64_t{1}}});
  });
  rules.add<IsEqual>(comparison_by("Equal"));
  rules.add<IsLess>(comparison_by("Less"));
  rules.add<Masked>(write_masked);
  rules.add_twin<Unary<Floor>>("Floor");
  rules.add_twin<Unary<Erf>>("Erf");
  rules.add_twin<Unary<Reciprocal>>("Reciprocal");
  rules.add_twin<Unary<Exp>>("Exp");
  rules.add_twin<Unary<Log>>("Log");
  rules.add_twin<Unary<Sqrt>>("Sqrt");
  rules.add_twin<Unary<Abs>>("Abs");
  rules.add<Unary<Affine>>([](GraphBuilder& graph, const Affine& op, const Operands& x) {
    return graph.line(x[0].name, op.scale, op.shift);
  });
  rules.add<Unary<Quotient>>([](GraphBuilder& graph, const Quotient& op, const Operands& x) {
    return graph.add("Div", {x[0].name, graph.real(op.divisor)});
  });
  rules.add<Unary<Square>>([](GraphBuilder& graph, const Square&, const Operands& x) {
    return graph.add("Mul", {x[0].name, x[0].name});
  });
}

}  // namespace

void add_elementwise_rules(Rules& rules) {
  add_activation_rules(rules);
  add_arithmetic_rules(rules);
  rules.add<Dropout>(write_dropout);
}

}  // namespace convoy::detail::onnx::exporting
