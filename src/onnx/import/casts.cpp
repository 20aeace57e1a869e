// Changes of the elements' type.
#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "onnx/elements.hpp"
#include "onnx/import/formulas.hpp"
#include "onnx/import/rules.hpp"

namespace convoy::detail::onnx::importing {
namespace {

/// A binary floating-point format.
struct FloatFormat {
  int digits;
  /// Normal numbers lie from 2^lowest to below 2^beyond.
  int lowest, beyond;

  /// To the nearest, and ties to even.
  [[nodiscard]] double rounded(double x) const {
    if (x == 0 || !std::isfinite(x)) return x;
    const int unit = std::max(std::ilogb(x), lowest) + 1 - digits;
    const double y = std::ldexp(std::nearbyint(std::ldexp(x, -unit)), unit);
    return std::abs(y) < std::exp2(beyond) ? y : std::copysign(INFINITY, x);
  }

  /// The same, by float64's own rounding: Veltkamp's splitting keeps a normal number's leading
  /// digits, and a sum with a large number drops those below the least subnormal.
  [[nodiscard]] Tensor rounded(const Tensor& given) const {
    const double limit = std::exp2(beyond);
    const Tensor x = clamp(given.to(DType::f64), -limit, limit);
    const Tensor spread = x * (std::exp2(53 - digits) + 1);
    const double large = 1.5 * std::exp2(53 + lowest - digits);
    const Tensor y = chosen(is_less(abs(x), full_like(x, std::exp2(lowest))), (x + large) - large,
                            spread - (spread - x));
    return y / is_less(abs(y), full_like(y, limit));
  }
};

FloatFormat format_of(ElementType type) {
  if (type == ElementType::f16) return {11, -14, 16};
  return {type == ElementType::bf16 ? 8 : 24, -126, 128};
}

Value relabelled(Value x, ElementType type) {
  x.type = type;
  return x;
}

/// A weight stays a constant under its own name, so that it still trains.
Value rounded_constant(const Value& x, ElementType to) {
  const FloatFormat format = format_of(to);
  std::vector<double> numbers = x.numbers();
  for (double& number : numbers) number = format.rounded(number);
  Value y = relabelled(Value(array_from(ElementType::f32, x.shape(), numbers)), to);
  y.name = x.name;
  return y;
}

Value cast_to_float(const Step& step, ElementType to) {
  const Value& x = step.input();
  const bool is_exact = x.type == to || to == ElementType::f64 || element_bytes(x.type) == 1 ||
                        (to == ElementType::f32 && element_bytes(x.type) == 2);
  if (is_exact) return relabelled(x, to);
  if (x.is_constant()) return rounded_constant(x, to);
  if (to != ElementType::f32) return {format_of(to).rounded(step.tensor()), to};
  // A tensor is rounded when it takes its new type, and sizes are exact in float32.
  if (!x.is_known() || is_integer(x.type)) return relabelled(x, to);
  return mapped(step, to, [](const auto& v) { return rounded_to_f32(v); });
}

Value cast_to_integer(const Step& step, ElementType to) {
  const Value& x = step.input();
  if (is_floating(x.type)) {
    const Value whole = mapped(step, to, [](const auto& v) { return truncated(v); });
    // ONNX leaves overflow open here. Runtimes go through int32, and keep its low bits.
    require_within(step.target, whole, to == ElementType::i64 ? to : ElementType::i32);
    return element_bytes(to) < 4 ? wrapped(whole, to) : whole;
  }
  const bool widens = element_bytes(to) > element_bytes(x.type) && to != ElementType::u16;
  if (x.type == to || x.type == ElementType::boolean || widens) return relabelled(x, to);
  require_exact(step.target, x);
  return wrapped(x, to);
}

Values cast_to(const Step& step, ElementType to) {
  if (element_bytes(to) == 0) fail("a cast to {} is not supported", element_name(to));
  if (to == ElementType::boolean)
    return {mapped(step, to, [](const auto& v) { return truth_of(v); })};
  return {is_floating(to) ? cast_to_float(step, to) : cast_to_integer(step, to)};
}

}  // namespace

void add_cast_rules(Rules& rules) {
  // The other attributes concern only 8-bit floats.
  rules["Cast"] = {
      [](const Step& step) { return cast_to(step, element_type_numbered(step.integer("to"))); },
      {"to", "saturate", "round_mode"}};
  rules["CastLike"] = {[](const Step& step) { return cast_to(step, step.input(1).type); },
                       {"saturate", "round_mode"}};
}

}  // namespace convoy::detail::onnx::importing
