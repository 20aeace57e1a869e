#include "onnx/import/rules.hpp"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <string>
#include <string_view>

#include "base/errors.hpp"
#include "onnx/elements.hpp"
#include "onnx/import/formulas.hpp"
#include "onnx/import/rearrange.hpp"
#include "ops/indexing.hpp"

namespace convoy::detail::onnx::importing {
namespace {

/// The integers strictly between two numbers.
struct Bounds {
  double below, above;

  [[nodiscard]] bool hold(const Value& known) const {
    return std::ranges::all_of(known.numbers(), [&](double x) { return below < x && x < above; });
  }
  /// 1 for each element that is outside, or is NaN.
  [[nodiscard]] Tensor excess_of(const Value& computed) const {
    const Tensor x = computed.computed().to(DType::f64);
    return 1 - is_less(full_like(x, below), x) * is_less(x, full_like(x, above));
  }
};

constexpr int exact_bits = 53;

Bounds bounds_of_magnitude(int bits) { return {-std::exp2(bits), std::exp2(bits)}; }

Bounds bounds_of(ElementType type) {
  const double count = std::exp2(8 * element_bytes(type));
  const bool is_unsigned = type == ElementType::u8 || type == ElementType::u16;
  return is_unsigned ? Bounds{-1, count} : Bounds{-count / 2 - 1, count / 2};
}

std::string beyond(int bits) {
  return fmt::format("it has integers of 2^{} or more, which Convoy cannot compute exactly", bits);
}

std::string outside(ElementType type) {
  return fmt::format("it has values that {} cannot hold", element_name(type));
}

void require_bounds(const Target& target, const Value& x, const Bounds& bounds,
                    const std::string& complaint) {
  if (x.is_known() && !bounds.hold(x)) fail("{}", complaint);
  if (!x.is_known() && target.checks) target.checks->push_back({bounds.excess_of(x), complaint});
}

/// The same, also in a network. That has no place for a check, so it looks each excess up in a
/// table of one zero, and fails for an index out of range.
Value bounded(const Target& target, const Value& x, const Bounds& bounds,
              const std::string& complaint) {
  require_bounds(target, x, bounds, complaint);
  if (x.is_known() || target.checks) return x;
  const Tensor table = target.tensor_of({ElementType::i64, {1}, {0}});
  const Tensor zeros = apply_op(Take{0}, table, reshape(bounds.excess_of(x), {-1}).to(DType::i64));
  return {x.computed() + reshaped(zeros, x.sizes()), x.type};
}

bool is_one_of(const Step& step, std::initializer_list<std::string_view> ops) {
  return std::ranges::count(ops, step.node.op) > 0;
}

/// Products and powers go through logarithms, which keep fewer digits.
int bits_kept_by(const Step& step) {
  if (step.node.op == "ReduceProd" && !step.input().is_known()) return 40;
  return step.node.op == "Pow" ? 48 : exact_bits;
}

}  // namespace

Value wrapped(const Value& x, ElementType type) {
  const Bounds bounds = bounds_of(type);
  const auto wrap = [least = bounds.below + 1, count = bounds.above - bounds.below - 1](
                        const auto& v) { return v - floored((v - least) / count) * count; };
  if (!x.is_known()) return {wrap(x.computed().to(DType::f64)), type};
  Value same = x;
  same.type = type;
  // A formula of sizes that fits in 32 bits for the example is taken to fit for any picture.
  if (bounds.hold(x) && (x.is_constant() || type == ElementType::i32)) return same;
  Sizes elements = x.elements();
  for (Size& element : elements) element = wrap(element);
  return {type, x.shape(), elements};
}

void require_exact(const Target& target, const Value& x) {
  if (x.type == ElementType::i64)
    require_bounds(target, x, bounds_of_magnitude(exact_bits), beyond(exact_bits));
}

void require_within(const Target& target, const Value& x, ElementType type) {
  require_bounds(target, x, bounds_of(type), outside(type));
}

std::pair<double, double> range_of(ElementType type) {
  return {bounds_of(type).below + 1, bounds_of(type).above - 1};
}

void require_divisor(const Target& target, const Value& x) {
  const std::string complaint = "it divides an integer by 0";
  if (x.is_known() && std::ranges::count(x.numbers(), 0) > 0) fail("{}", complaint);
  if (!x.is_known() && target.checks)
    target.checks->push_back({1 - truth_of(x.computed()), complaint});
}

void require_exact_operands(const Step& step) {
  const bool compares =
      is_one_of(step, {"Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"});
  const bool calculates = is_one_of(step, {"Add", "Sub", "Mul", "Div", "Mod", "Pow", "Sum", "Range",
                                           "ReduceSum", "ReduceProd", "ArgMax", "ArgMin"});
  if (!compares && !calculates) return;
  // An inexact integer still compares rightly with an exact one, as an open end does with a size.
  const auto is_exact_constant = [](const Value& x) {
    return x.is_known() && bounds_of_magnitude(exact_bits).hold(x);
  };
  if (compares && std::ranges::any_of(step.inputs(), is_exact_constant)) return;
  const bool are_known = std::ranges::all_of(step.inputs(), &Value::is_known);
  for (const Value& x : step.inputs()) {
    if (!compares || are_known || !x.is_known()) require_exact(step.target, x);
  }
}

Value with_overflow(const Step& step, const Value& result) {
  if (!is_integer(result.type)) return result;
  const bool is_wide = result.type == ElementType::i64;
  if (!is_wide && is_one_of(step, {"Add", "Sub", "Mul", "Div", "Neg", "Abs"}))
    return wrapped(result, result.type);
  if (!is_one_of(step, {"Add", "Sub", "Mul", "Pow", "Sum", "ReduceSum", "ReduceProd"}))
    return result;
  // Some runtimes wrap a power or a reduction, and others saturate it.
  if (!is_wide) return bounded(step.target, result, bounds_of(result.type), outside(result.type));
  const int bits = bits_kept_by(step);
  if (step.node.op == "ReduceSum" && step.target.checks) {
    // Large terms may cancel, after their partial sums have lost digits.
    const Value total(sum(abs(step.tensor())), result.type);
    require_bounds(step.target, total, bounds_of_magnitude(bits), beyond(bits));
  }
  return bounded(step.target, result, bounds_of_magnitude(bits), beyond(bits));
}

}  // namespace convoy::detail::onnx::importing
