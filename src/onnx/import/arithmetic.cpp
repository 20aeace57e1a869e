// Functions of the elements of several operands, which broadcast.
#include <cmath>

#include "base/errors.hpp"
#include "onnx/elements.hpp"
#include "onnx/import/formulas.hpp"
#include "onnx/import/rearrange.hpp"
#include "onnx/import/rules.hpp"

namespace convoy::detail::onnx::importing {
namespace {

/// `formula` takes two Sizes or two Tensors.
template <class Formula>
Value combined(const Step& step, const Value& a, const Value& b, const Formula& formula) {
  const Shape shape = broadcast_shapes(a.shape(), b.shape());
  if (!folds(std::array{a, b}, shape)) return {formula(step.operand(a), step.operand(b)), a.type};
  Sizes elements = a.broadcast(shape).elements();
  const Sizes others = b.broadcast(shape).elements();
  for (size_t i = 0; i < elements.size(); ++i) {
    elements[i] = formula(elements[i], others[i]);
    // Sizes are scaled in float32 and then rounded down, so its rounding matters.
    if (a.type == ElementType::f32) elements[i] = rounded_to_f32(elements[i]);
  }
  return {a.type, shape, elements};
}

/// Until opset 7, an attribute says which axis of the first operand the second starts at.
Value second_operand(const Step& step) {
  const Value& b = step.input(1);
  if (!step.has("axis")) return b;
  const int64_t rank = step.input().rank();
  Sizes sizes = b.sizes();
  sizes.resize(std::max<size_t>(rank - axis_within(step.integer("axis"), rank), sizes.size()), 1);
  return reshaped(b, sizes);
}

template <class Combine>
Rule of_two(Combine combine) {
  return {
      [=](const Step& step) { return Values{combine(step, step.input(), second_operand(step))}; },
      {"axis", "broadcast"}};
}

template <class Formula>
Rule predicate(Formula formula) {
  return of_two([=](const Step& step, const Value& a, const Value& b) {
    Value truth = combined(step, a, b, formula);
    truth.type = ElementType::boolean;
    return truth;
  });
}

/// The number, if an operator on x can hold it as an attribute.
std::optional<double> number_beside(const Value& x, const Value& number) {
  const bool is_plain = !x.is_known() && number.is_constant() && number.size() == 1 &&
                        number.rank() <= x.rank() && !is_named_as_weight(number.name);
  return is_plain ? std::optional(number.numbers().front()) : std::nullopt;
}

Value added(const Step& step, const Value& a, const Value& b) {
  if (a.is_known() && !b.is_known()) return added(step, b, a);
  if (!a.is_known()) {
    if (const auto biased = as_bias(step, a.computed(), b)) return *biased;
  }
  if (const auto number = number_beside(a, b)) return a.computed() + *number;
  return combined(step, a, b, std::plus{});
}

Value subtracted(const Step& step, const Value& a, const Value& b) {
  if (const auto number = number_beside(a, b)) return a.computed() - *number;
  if (const auto number = number_beside(b, a)) return *number - b.computed();
  return combined(step, a, b, std::minus{});
}

/// Has the low 32 bits of the product, which itself may have too many digits for float64.
template <class T>
T congruent_product(const T& a, const T& b) {
  const T high = floored(b / 0x1p16);
  const T upper = a * high;
  return (upper - floored(upper / 0x1p16) * 0x1p16) * 0x1p16 + a * (b - high * 0x1p16);
}

Value multiplied(const Step& step, const Value& a, const Value& b) {
  const bool are_sizes = a.is_known() && b.is_known() && !(a.is_constant() && b.is_constant());
  if (a.type == ElementType::i32 && !are_sizes)
    return combined(step, a, b,
                    [](const auto& x, const auto& y) { return congruent_product(x, y); });
  if (a.is_known() && !b.is_known()) return multiplied(step, b, a);
  if (const auto number = number_beside(a, b)) return times_number(a.computed(), *number);
  if (!b.is_known()) {
    if (const auto gated = as_gated_activation(a.computed(), b.computed())) return *gated;
    if (const auto gated = as_gated_activation(b.computed(), a.computed())) return *gated;
  }
  return combined(step, a, b, std::multiplies{});
}

Value divided(const Step& step, const Value& a, const Value& b) {
  if (is_integer(a.type)) {
    require_divisor(step.target, b);
    return combined(step, a, b, [](const auto& x, const auto& y) { return truncated(x / y); });
  }
  if (const auto number = number_beside(a, b)) return a.computed() / *number;
  return combined(step, a, b, std::divides{});
}

Value raised(const Step& step, const Value& a, const Value& b) {
  const Tensor base = step.target.tensor_of(a);
  if (number_beside(a, b) == 2.0) return square(base);
  const Tensor power = apply_op(Power{}, base, step.target.tensor_of(b).to(base.dtype()));
  // A GPU's pow may fall just short of a whole number.
  return is_integer(a.type) ? truncated(power * (1 + 1e-15)) : power;
}

/// Has the sign of b, and is exact wherever its type can hold it.
Tensor floored_remainder(const Tensor& a, const Tensor& b) {
  const Tensor rest = remainder_of(a, b);
  return rest + apply_op(Masked{}, b, is_less(rest * sign_of(b), full_like(rest, 0)));
}

Size floored_remainder(const Size& a, const Size& b) {
  if (!a.is_fixed() || !b.is_fixed()) return modulo(a, b);
  const Size rest = remainder_of(a, b);
  return (rest * sign_of(b)).example() < 0 ? rest + b : rest;
}

Values translate_mod(const Step& step) {
  if (is_integer(step.input().type)) require_divisor(step.target, step.input(1));
  const bool has_sign_of_dividend = step.flag("fmod");
  return {combined(step, step.input(), step.input(1), [=](const auto& a, const auto& b) {
    return has_sign_of_dividend ? remainder_of(a, b) : floored_remainder(a, b);
  })};
}

template <class Formula>
Value accumulated(const Step& step, const Formula& formula) {
  Value total = step.input();
  for (size_t i = 1; i < step.inputs().size(); ++i)
    total = combined(step, total, step.input(i), formula);
  return total;
}

template <class Formula>
Rule of_many(Formula formula) {
  return {[=](const Step& step) { return Values{accumulated(step, formula)}; }};
}

Values translate_mean(const Step& step) {
  return {step.target.tensor_of(accumulated(step, std::plus{})) /
          static_cast<double>(step.inputs().size())};
}

Values translate_where(const Step& step) {
  const Value& a = step.input(1);
  const Value& b = step.input(2);
  const Shape shape =
      broadcast_shapes(step.input().shape(), broadcast_shapes(a.shape(), b.shape()));
  if (!folds(step.inputs(), shape)) {
    const Tensor if_true = step.tensor(1);
    return {{chosen(step.tensor().to(if_true.dtype()), if_true, step.tensor(2)), a.type}};
  }
  Sizes elements = step.input().broadcast(shape).elements();
  const Value if_true = a.broadcast(shape);
  const Value if_false = b.broadcast(shape);
  for (int64_t i = 0; i < std::ssize(elements); ++i)
    elements[i] = chosen(elements[i], if_true.at(i), if_false.at(i));
  return {{a.type, shape, elements}};
}

}  // namespace

void add_arithmetic_rules(Rules& rules) {
  const auto larger = [](const auto& a, const auto& b) { return maximum(a, b); };
  rules["Add"] = of_two(added);
  rules["Sub"] = of_two(subtracted);
  rules["Mul"] = of_two(multiplied);
  rules["Div"] = of_two(divided);
  rules["Pow"] = of_two(raised);
  rules["Mod"] = {translate_mod, {"fmod"}};

  rules["Sum"] = of_many(std::plus{});
  rules["Max"] = of_many(larger);
  rules["Min"] = of_many([](const auto& a, const auto& b) { return minimum(a, b); });
  rules["Mean"] = {translate_mean};

  rules["Equal"] = predicate([](const auto& a, const auto& b) { return is_equal(a, b); });
  rules["Less"] = predicate([](const auto& a, const auto& b) { return is_less(a, b); });
  rules["Greater"] = predicate([](const auto& a, const auto& b) { return is_less(b, a); });
  rules["LessOrEqual"] =
      predicate([](const auto& a, const auto& b) { return is_less(a, b) + is_equal(a, b); });
  rules["GreaterOrEqual"] =
      predicate([](const auto& a, const auto& b) { return is_less(b, a) + is_equal(a, b); });
  rules["And"] = predicate(std::multiplies{});
  rules["Or"] = predicate(larger);
  rules["Xor"] = predicate([](const auto& a, const auto& b) { return 1 - is_equal(a, b); });
  rules["Where"] = {translate_where};
}

}  // namespace convoy::detail::onnx::importing
