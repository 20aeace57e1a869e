// Elementwise functions of one tensor. Each formula is an operator of its own name.
#pragma once

#include "graph/trace.hpp"
#include "ops/unary_formulas.hpp"

namespace convoy::detail {

TensorType infer_unary(const TensorType& x);

/// dy times the formula's derivative at x.
template <class Formula>
struct UnaryGrad : Formula {
  static constexpr std::string_view name = GradName<Formula>::value;
  static constexpr Precision precision = Precision::follows_first;
  static constexpr bool is_elementwise = true;
  [[nodiscard]] TensorType infer(const TensorType& x, const TensorType&) const { return x; }
};

template <class Formula>
struct Unary : Formula {
  static constexpr bool is_elementwise = true;
  [[nodiscard]] TensorType infer(const TensorType& x) const { return infer_unary(x); }
  void gradient(Backward& back, const Tensor& x, const Tensor& dy) const {
    back.add(x, apply_op(UnaryGrad<Formula>{*this}, x, dy));
  }
};

using UnaryOps = Join<ForEachUnaryFormula<Unary>, ForEachUnaryFormula<UnaryGrad>>;

}  // namespace convoy::detail
