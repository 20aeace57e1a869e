// Reductions over axes.
#include <cmath>
#include <numeric>

#include "base/errors.hpp"
#include "onnx/elements.hpp"
#include "onnx/import/formulas.hpp"
#include "onnx/import/rearrange.hpp"
#include "onnx/import/rules.hpp"
#include "ops/reduce.hpp"

namespace convoy::detail::onnx::importing {
namespace {

using ReduceTensor = Tensor (*)(const Tensor&, const Axes&, bool keep_axes);
using CombineSizes = Size (*)(const Size&, const Size&);

/// With `combine`, a list of sizes is reduced on the host.
Rule reduction_rule(ReduceTensor reduce, CombineSizes combine = nullptr) {
  const auto translate = [=](const Step& step) -> Values {
    const Value& x = step.input();
    const Axes axes = step.integers_or_input("axes", 1);
    const bool keep_axes = step.flag("keepdims", true);
    if (axes.empty() && step.flag("noop_with_empty_axes")) {
      // Each element is reduced alone, which still squares it, for instance.
      Sizes sizes = x.sizes();
      sizes.emplace_back(1);
      return {reduce(reshaped(step.tensor(), sizes), {-1}, false)};
    }
    if (combine && x.rank() == 1 && x.size() > 0 && folds({&x, 1}, x.shape())) {
      const Sizes all = x.elements();
      return {{x.type,
               Shape(keep_axes ? 1 : 0, 1),
               {std::accumulate(all.begin() + 1, all.end(), all.front(), combine)}}};
    }
    return {reduce(combine ? step.tensor() : step.floats(), axes, keep_axes)};
  };
  return {translate, {"axes", "keepdims", "noop_with_empty_axes"}};
}

Tensor sum_of_magnitudes(const Tensor& x, const Axes& axes, bool keep_axes) {
  return sum(abs(x), axes, keep_axes);
}

Tensor sum_of_squares(const Tensor& x, const Axes& axes, bool keep_axes) {
  return sum(square(x), axes, keep_axes);
}

Tensor euclidean_norm(const Tensor& x, const Axes& axes, bool keep_axes) {
  return sqrt(sum_of_squares(x, axes, keep_axes));
}

Tensor log_of_sum(const Tensor& x, const Axes& axes, bool keep_axes) {
  return log(sum(x, axes, keep_axes));
}

Tensor log_of_sum_of_powers(const Tensor& x, const Axes& axes, bool keep_axes) {
  // The largest keeps the powers finite, unless it is infinite itself.
  const auto shift = [&](bool keep) {
    const Tensor largest = detach(amax(x, axes, keep));
    return apply_op(Masked{}, largest, is_less(abs(largest), full_like(largest, INFINITY)));
  };
  return log_of_sum(exp(x - shift(true)), axes, keep_axes) + shift(keep_axes);
}

/// By logarithms, in f64 so that they lose nothing of a float32.
Tensor product_along(const Tensor& x, const Axes& axes, bool keep_axes) {
  const Tensor wide = x.to(DType::f64);
  const Tensor negatives = sum(is_less(wide, full_like(wide, 0)), axes, keep_axes);
  const Tensor sign = 1 - 2 * modulo(negatives, full_like(negatives, 2));
  return exp(sum(log(abs(wide)), axes, keep_axes)) * sign;
}

Values translate_reduce_prod(const Step& step) {
  Value y = reduction_rule(product_along, operator*).translate(step).front();
  return {y.is_known() || is_floating(step.input().type) ? y : floored(y.computed() + 0.5)};
}

Rule extreme_position_rule(bool is_minimum) {
  const auto translate = [=](const Step& step) -> Values {
    const Tensor x = is_minimum ? -step.tensor() : step.tensor();
    const auto axis = static_cast<int64_t>(axis_within(step.integer("axis", 0), x.rank()));
    const ArgMax first{{{axis}, step.flag("keepdims", true)}};
    if (!step.flag("select_last_index")) return {{apply_op(first, x), ElementType::i64}};
    const Tensor from_end = apply_op(first, sliced(x, axis, -1, -to_end, -1)).to(DType::f64);
    return {{step.target.scalar_of(Size::of(x, axis) - 1) - from_end, ElementType::i64}};
  };
  return {translate, {"axis", "keepdims", "select_last_index"}};
}

}  // namespace

void add_reduction_rules(Rules& rules) {
  rules["ReduceSum"] = reduction_rule(sum, operator+);
  rules["ReduceMax"] = reduction_rule(amax, maximum);
  rules["ReduceMin"] = reduction_rule(amin, minimum<Size>);
  rules["ReduceMean"] = reduction_rule(mean);
  rules["ReduceL1"] = reduction_rule(sum_of_magnitudes);
  rules["ReduceL2"] = reduction_rule(euclidean_norm);
  rules["ReduceSumSquare"] = reduction_rule(sum_of_squares);
  rules["ReduceLogSum"] = reduction_rule(log_of_sum);
  rules["ReduceLogSumExp"] = reduction_rule(log_of_sum_of_powers);
  rules["ReduceProd"] = {translate_reduce_prod, rules["ReduceSum"].attributes};
  rules["ArgMax"] = extreme_position_rule(false);
  rules["ArgMin"] = extreme_position_rule(true);
}

}  // namespace convoy::detail::onnx::importing
