#include "ops/size_formula.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <sstream>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "graph/attributes.hpp"

namespace convoy::detail {
namespace {

FormulaTerm parse_formula_term(std::string_view word) {
  const std::vector<std::string_view> symbols = names_of(Arithmetic{});
  if (const auto found = std::ranges::find(symbols, word); found != symbols.end()) {
    return static_cast<Arithmetic>(found - symbols.begin());
  }
  if (const std::optional<double> number = number_in<double>(word)) return *number;
  const size_t dot = word.find('.');
  if (word.starts_with('@') && dot != std::string_view::npos) {
    const auto operand = number_in<decltype(OperandSize::operand)>(word.substr(1, dot - 1));
    const auto axis = number_in<decltype(OperandSize::axis)>(word.substr(dot + 1));
    if (operand && axis) return OperandSize{*operand, *axis};
  }
  fail<ShapeError>("'{}' means nothing in a formula", word);
}

}  // namespace

double calculate(Arithmetic operation, double a, double b) {
  switch (operation) {
    case Arithmetic::add: return a + b;
    case Arithmetic::subtract: return a - b;
    case Arithmetic::multiply: return a * b;
    case Arithmetic::divide: return a / b;
    case Arithmetic::maximum: return a > b || std::isnan(a) ? a : b;
    case Arithmetic::equal: return a == b ? 1 : 0;
    case Arithmetic::less: return a < b ? 1 : 0;
    case Arithmetic::floor: return std::floor(a);
    case Arithmetic::truncate: return std::trunc(a);
    case Arithmetic::round_to_f32: break;
  }
  return static_cast<float>(a);
}

std::string formula_text(const SizeFormula& formula) {
  std::vector<std::string> words;
  for (const FormulaTerm& term : formula) {
    if (const auto* number = std::get_if<double>(&term)) {
      words.push_back(fmt::format("{}", *number));
    } else if (const auto* size = std::get_if<OperandSize>(&term)) {
      words.push_back(fmt::format("@{}.{}", size->operand, size->axis));
    } else {
      words.emplace_back(name_of(std::get<Arithmetic>(term)));
    }
  }
  return fmt::format("{}", fmt::join(words, " "));
}

SizeFormula parse_formula(const std::string& text) {
  SizeFormula formula;
  std::istringstream words(text);
  int64_t depth = 0;
  for (std::string word; words >> word;) {
    const auto* operation =
        std::get_if<Arithmetic>(&formula.emplace_back(parse_formula_term(word)));
    if (!operation) ++depth;
    if (operation && !is_unary(*operation)) --depth;
    if (depth < 1) break;
  }
  if (depth != 1) fail<ShapeError>("the formula '{}' does not give one number", text);
  return formula;
}

double evaluate(const SizeFormula& formula, TypeSpan operands) {
  std::vector<double> stack;
  for (const FormulaTerm& term : formula) {
    if (const auto* number = std::get_if<double>(&term)) {
      stack.push_back(*number);
    } else if (const auto* size = std::get_if<OperandSize>(&term)) {
      if (size->operand >= operands.size() || size->axis >= operands[size->operand].shape.size())
        fail<ShapeError>("no operand has the size {}", formula_text({term}));
      stack.push_back(static_cast<double>(operands[size->operand].shape[size->axis]));
    } else {
      const auto operation = std::get<Arithmetic>(term);
      const double last = stack.back();
      if (!is_unary(operation)) stack.pop_back();
      stack.back() = calculate(operation, stack.back(), last);
    }
  }
  return stack.back();
}

int64_t whole_number(double value) {
  if (std::isnan(value)) fail<ShapeError>("a size is not a number");
  if (value >= 0x1p63) return std::numeric_limits<int64_t>::max();
  return value <= -0x1p63 ? -std::numeric_limits<int64_t>::max() : static_cast<int64_t>(value);
}

}  // namespace convoy::detail
