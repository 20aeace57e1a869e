// Functions of each element.
#include <cmath>
#include <numbers>

#include "base/errors.hpp"
#include "onnx/import/formulas.hpp"
#include "onnx/import/rules.hpp"

namespace convoy::detail::onnx::importing {
namespace {

Rule of_floats(Tensor (*function)(const Tensor&)) {
  return {[=](const Step& step) { return Values{function(step.floats())}; }};
}

template <class Function>
Rule with_alpha(double fallback, Function function) {
  return {[=](const Step& step) {
            return Values{function(step.floats(), step.number("alpha", fallback))};
          },
          {"alpha"}};
}

template <class Formula>
Rule folding(Formula formula) {
  return {[=](const Step& step) { return Values{mapped(step, step.input().type, formula)}; }};
}

Values translate_reciprocal(const Step& step) {
  step.require_floats();
  return {mapped(step, step.input().type, [](const auto& x) { return reciprocal_of(x); })};
}

Values translate_clip(const Step& step) {
  const auto is_number = [&](size_t index) {
    return !step.has(index) || step.input(index).is_constant();
  };
  if (!is_number(1) || !is_number(2)) {
    const Tensor raised = step.has(1) ? maximum(step.tensor(), step.tensor(1)) : step.tensor();
    return {step.has(2) ? minimum(raised, step.tensor(2)) : raised};
  }
  const double low = step.number_or_input("min", 1, -INFINITY);
  const double high = step.number_or_input("max", 2, INFINITY);
  if (!step.input().is_known()) return {clamp(step.tensor(), low, high)};
  return {mapped(step, step.input().type, [&](const auto& x) {
    return minimum(maximum(x, filled_like(x, low)), filled_like(x, high));
  })};
}

Values translate_gelu(const Step& step) {
  const Tensor x = step.floats();
  const std::string approximation = step.text("approximate", "none");
  if (approximation == "none") return {gelu(x)};
  if (approximation != "tanh") fail("approximate='{}' is not supported", approximation);
  const Tensor inner = x * (square(x) * 0.044715 + 1) * std::sqrt(2 / std::numbers::pi);
  return {x * (tanh(inner) + 1) * 0.5};
}

Values translate_hard_sigmoid(const Step& step) {
  const double alpha = step.number("alpha", 0.2);
  const double beta = step.number("beta", 0.5);
  if (std::abs(alpha * 6 - 1) < 1e-7 && beta == 0.5) return {hardsigmoid(step.floats())};
  return {clamp01(apply_op(Unary<Affine>{{alpha, beta}}, step.floats()))};
}

Values translate_selu(const Step& step) {
  return {elu(step.floats(), step.number("alpha", 1.67326319217681884765625)) *
          step.number("gamma", 1.05070102214813232421875)};
}

Values translate_prelu(const Step& step) {
  const Tensor x = step.floats();
  // Until opset 7, a vector had a slope for each channel.
  const bool is_per_channel = step.opset < 7 && step.input(1).rank() == 1;
  return {is_per_channel ? prelu(x, step.weight(1)) : apply_op(Prelu{}, x, step.weight(1))};
}

}  // namespace

void add_activation_rules(Rules& rules) {
  rules["Relu"] = of_floats(relu);
  rules["Sigmoid"] = of_floats(sigmoid);
  rules["Tanh"] = of_floats(tanh);
  rules["Softplus"] = of_floats(softplus);
  rules["HardSwish"] = of_floats(hardswish);
  rules["Exp"] = of_floats(exp);
  rules["Log"] = of_floats(log);
  rules["Sqrt"] = of_floats(sqrt);
  rules["Erf"] = of_floats([](const Tensor& x) { return apply_op(Unary<Erf>{}, x); });
  rules["Reciprocal"] = {translate_reciprocal};
  rules["Softsign"] = of_floats([](const Tensor& x) { return x / (abs(x) + 1); });
  rules["Mish"] = of_floats([](const Tensor& x) { return x * tanh(softplus(x)); });

  rules["LeakyRelu"] = with_alpha(0.01, leaky_relu);
  rules["Elu"] = with_alpha(1, elu);
  rules["Celu"] =
      with_alpha(1, [](const Tensor& x, double alpha) { return elu(x / alpha) * alpha; });
  rules["Swish"] = with_alpha(1, [](const Tensor& x, double alpha) {
    return alpha == 1 ? silu(x) : x * sigmoid(x * alpha);
  });
  rules["Selu"] = {translate_selu, {"alpha", "gamma"}};
  rules["HardSigmoid"] = {translate_hard_sigmoid, {"alpha", "beta"}};
  rules["Gelu"] = {translate_gelu, {"approximate"}};
  rules["Clip"] = {translate_clip, {"min", "max"}};
  rules["PRelu"] = {translate_prelu};

  rules["Neg"] = folding([](const auto& x) { return 0 - x; });
  rules["Not"] = folding([](const auto& x) { return 1 - x; });
  rules["Floor"] = folding([](const auto& x) { return floored(x); });
  rules["Ceil"] = folding([](const auto& x) { return ceiled(x); });
  rules["Sign"] = folding([](const auto& x) { return sign_of(x); });
  rules["Abs"] = folding([](const auto& x) { return magnitude(x); });
}

}  // namespace convoy::detail::onnx::importing
