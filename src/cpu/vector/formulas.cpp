// A loop over elements for each formula of a pointwise program.
#include "cpu/vector/floats.hpp"
#include "cpu/vector_math.hpp"
#include "ops/pointwise.hpp"

namespace convoy::detail::cpu::CONVOY_ISA {
namespace {

template <class Formula, Instruction::Kind Kind>
[[gnu::flatten]] void loop_of(const Instruction& step, const float* a, const float* b, float* y,
                              int64_t count) {
  Formula formula;
  if constexpr (!std::is_empty_v<Formula>)
    memcpy(static_cast<void*>(&formula), &step.parameters, sizeof(formula));
  const auto value_at = [=](int64_t i) {
    if constexpr (Kind == Instruction::Kind::binary) {
      return Formula::value(a[i], b[i]);
    } else if constexpr (Kind == Instruction::Kind::derivative) {
      return b[i] * formula.derivative(a[i]);
    } else {
      return formula.value(a[i]);
    }
  };
  // Several vectors go side by side, since each step of a formula waits for the one before.
  constexpr int at_once = 4 * lanes;
  const int64_t most = count / at_once * at_once;
  CONVOY_SIMD(simdlen(at_once))
  for (int64_t i = 0; i < most; ++i) y[i] = value_at(i);
  CONVOY_SIMD()
  for (int64_t i = most; i < count; ++i) y[i] = value_at(i);
}

template <Instruction::Kind Kind, class... Formulas>
ElementLoop loop_at(int place, OpList<Formulas...>) {
  ElementLoop found = nullptr;
  ((found = place-- == 0 ? loop_of<Formulas, Kind> : found), ...);
  return found;
}

}  // namespace

ElementLoop loop_for(const Instruction& step) {
  using enum Instruction::Kind;
  if (step.kind == unary) return loop_at<unary>(step.index, UnaryFormulas{});
  if (step.kind == derivative) return loop_at<derivative>(step.index, UnaryFormulas{});
  return step.kind == binary ? loop_at<binary>(step.index, BinaryOps{}) : nullptr;
}

}  // namespace convoy::detail::cpu::CONVOY_ISA
