#include "ops/product.hpp"

#include "ops/batch_norm.hpp"
#include "ops/checks.hpp"
#include "ops/unary.hpp"

namespace convoy::detail {

Product Product::of(const Op& op) {
  const auto* product = op.as<Product>();
  return product ? *product : Product{{}, op};
}

TensorType Product::core_result(TypeSpan operands) const {
  return core.infer(operands.first(2)).front();
}

Pointwise Product::epilogue_as_program(TypeSpan operands) const {
  using enum Instruction::Kind;
  if (program) return *program;
  const TensorType y = core_result(operands);
  Pointwise made{1, y.size() / y.dim(1), y.dim(1)};
  const auto add = [&](Instruction step, Variation varies = Variation::full()) {
    step.varies = varies;
    made.instructions.push_back(step);
    return static_cast<int>(made.instructions.size()) - 1;
  };
  const int plus = place_among(Add{}, BinaryOps{});
  const int relu = place_among(Unary<Relu>{}, ForEachUnaryFormula<Unary>{});
  int value = add({load, 0});
  if (adds_bias) {
    const int bias = add({load, static_cast<int>(bias_position())}, {.channels = true});
    value = add({binary, plus, value, bias});
  }
  if (adds_residual) value = add({binary, plus, value, add({load, like_result})});
  if (rectifies) value = add({unary, relu, value});
  if (masks) value = add({derivative, relu, add({load, like_result}), value});
  made.results = {{value, Variation::full(), 1, y}};
  return made;
}

Types Product::infer(TypeSpan operands) const {
  Types results = program ? program->infer(operands) : Types{core_result(operands)};
  if (gives_moments) results.push_back(ChannelMoments{}.infer(results[0]));
  if (gives_sums) results.push_back(per_channel_type(operands[0]));
  return results;
}

}  // namespace convoy::detail
