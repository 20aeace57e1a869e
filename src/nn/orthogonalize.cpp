#include "nn/orthogonalize.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "convoy/ops.hpp"
#include "graph/trace.hpp"
#include "ops/linear.hpp"

namespace convoy::detail {
namespace {

/// The order of the columns does not matter, so filters keep the one that they have in memory.
Tensor as_stack_of_one(const Tensor& x) {
  return reshape(x.rank() == 4 ? permute(x, {0, 2, 3, 1}) : x, {1, x.dim(0), -1});
}

Tensor in_shape(const Tensor& stack_of_one, const Shape& shape) {
  if (shape.size() != 4) return reshape(stack_of_one, shape);
  return permute(reshape(stack_of_one, {shape[0], shape[2], shape[3], shape[1]}), {0, 3, 1, 2});
}

/// The quintic's coefficients raise small singular values fast, and leave all within about 0.3
/// of 1.
Tensor newton_schulz(const Tensor& stack, int64_t iterations) {
  constexpr double a = 3.4445, b = -4.775, c = 2.0315;
  const bool is_tall = stack.dim(1) > stack.dim(2);
  Tensor x = stack / (sqrt(sum(square(stack), {1, 2}, true)) + 1e-20);
  for (int64_t i = 0; i < iterations; ++i) {
    const Tensor gram = apply_op(StackedMatmul{{is_tall, !is_tall}}, x, x);
    const Tensor change = b * gram + c * matmul(gram, gram);
    x = a * x + (is_tall ? matmul(x, change) : matmul(change, x));
  }
  return x * (0.2 * std::sqrt(std::max(x.dim(1), x.dim(2))));
}

}  // namespace

Tensors orthogonalized(const Tensors& directions, int64_t iterations) {
  Tensors results(directions.size());
  std::ranges::transform(directions, results.begin(), as_stack_of_one);
  // Matrices of one shape share their products.
  std::map<Shape, std::vector<size_t>> alike;
  for (size_t i = 0; i < results.size(); ++i) alike[results[i].shape()].push_back(i);
  for (const auto& [shape, members] : alike) {
    Tensors matrices;
    for (const size_t i : members) matrices.push_back(results[i]);
    const Tensor stack = newton_schulz(concat(matrices, 0), iterations);
    for (int64_t k = 0; const size_t i : members) {
      results[i] = in_shape(slice(stack, 0, k, k + 1), directions[i].shape());
      ++k;
    }
  }
  return results;
}

}  // namespace convoy::detail
