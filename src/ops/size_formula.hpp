// Arithmetic on the sizes of an operator's operands, which waits until those sizes are known.
//
// A formula is stored in postfix. "@1.2" is the size of axis 2 of operand 1, so half of that,
// rounded down, is "@1.2 2 / floor".
#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "graph/tensor_type.hpp"

namespace convoy::detail {

/// Comparisons give 1 or 0. Those from `floor` on take one number.
enum class Arithmetic : uint8_t {
  add,
  subtract,
  multiply,
  divide,
  maximum,
  equal,
  less,
  floor,
  truncate,
  round_to_f32,
};
inline std::vector<std::string_view> names_of(Arithmetic) {
  return {"+", "-", "*", "/", "max", "=", "<", "floor", "trunc", "f32"};
}
constexpr bool is_unary(Arithmetic operation) { return operation >= Arithmetic::floor; }
double calculate(Arithmetic operation, double a, double b = 0);

struct OperandSize {
  size_t operand = 0;
  size_t axis = 0;
};
using FormulaTerm = std::variant<double, OperandSize, Arithmetic>;
using SizeFormula = std::vector<FormulaTerm>;

std::string formula_text(const SizeFormula& formula);
/// Throws unless the text gives exactly one number.
SizeFormula parse_formula(const std::string& text);
CONVOY_EXPORT double evaluate(const SizeFormula& formula, TypeSpan operands);

/// Towards zero. What lies beyond int64, as the open end of a slice does, gives its limit.
int64_t whole_number(double value);

}  // namespace convoy::detail
