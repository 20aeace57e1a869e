// Matrix products. One with a matrix on the right is a linear layer.
#include "base/errors.hpp"
#include "convoy/ops.hpp"
#include "onnx/import/rearrange.hpp"
#include "onnx/import/rules.hpp"
#include "ops/checks.hpp"
#include "ops/linear.hpp"

namespace convoy::detail::onnx::importing {
namespace {

Values translate_gemm(const Step& step) {
  const Tensor x = step.flag("transA") ? transpose(step.floats()) : step.floats();
  require_rank(type_of(x), 2, "input");
  const Tensor y =
      times_number(linear(x, step.weight(1, !step.flag("transB"))), step.number("alpha", 1));
  const double beta = step.number("beta", 1);
  if (!step.has(2) || beta == 0) return {y};
  if (beta == 1) {
    if (const auto biased = as_bias(step, y, step.input(2))) return {*biased};
  }
  return {y + times_number(step.weight(2), beta)};
}

/// [..., K] by [K, M].
Tensor linear_on_last_axis(const Step& step) {
  const Tensor x = step.floats();
  const Tensor weight = step.weight(1, true);
  if (x.rank() == 2) return linear(x, weight);
  Sizes sizes = sizes_of(x);
  const Tensor y = linear(
      reshaped(x, {product_of(std::span(sizes).first(sizes.size() - 1)), sizes.back()}), weight);
  sizes.back() = Size::of(y, 1);
  return reshaped(y, sizes);
}

Values translate_matmul(const Step& step) {
  const Value& left = step.input();
  const Value& right = step.input(1);
  if (left.rank() == 0 || right.rank() == 0 ||
      left.shape().back() != right.shape()[std::max<int64_t>(right.rank() - 2, 0)]) {
    fail("{} and {} cannot be multiplied", to_string(left.shape()), to_string(right.shape()));
  }
  if (right.rank() == 2) return {linear_on_last_axis(step)};
  const Tensor a = step.floats();
  const Tensor b = step.weight(1);
  if (right.rank() == 1) return {sum(a * b, {-1})};
  return {left.rank() == 1 ? sum(reshape(a, {0, 1}) * b, {-2}) : matmul(a, b)};
}

}  // namespace

void add_product_rules(Rules& rules) {
  rules["Gemm"] = {translate_gemm, {"alpha", "beta", "transA", "transB", "broadcast"}};
  rules["MatMul"] = {translate_matmul};
}

}  // namespace convoy::detail::onnx::importing
