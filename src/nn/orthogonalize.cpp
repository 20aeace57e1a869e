#include "nn/orthogonalize.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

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
  return x;
}

/// Matrices that share their products. Zeros fill up the smaller ones, and stay zeros.
struct Stack {
  int64_t rows, columns;
  std::vector<size_t> members = {};

  /// On a GPU, so many multiplications in each iteration take less time than its own launches
  /// would.
  [[nodiscard]] bool takes(const Tensor& matrix) const {
    constexpr int64_t few_multiplications = 400'000'000;
    if (matrix.dim(1) == rows && matrix.dim(2) == columns) return true;
    return matrix.device() != Device::cpu() && matrix.dim(1) <= rows && matrix.dim(2) <= columns &&
           (matrix.dim(1) > matrix.dim(2)) == (rows > columns) &&
           2 * rows * columns * std::min(rows, columns) <= few_multiplications;
  }
};

std::vector<Stack> stacks_for(const Tensors& matrices) {
  std::vector<size_t> order(matrices.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](size_t i) { return matrices[i].size(); });
  std::vector<Stack> stacks;
  for (const size_t i : order) {
    auto stack =
        std::ranges::find_if(stacks, [&](const Stack& one) { return one.takes(matrices[i]); });
    if (stack == stacks.end())
      stack = stacks.insert(stack, {matrices[i].dim(1), matrices[i].dim(2)});
    stack->members.push_back(i);
  }
  return stacks;
}

/// Adds zeros to a stack of one, or takes them off.
Tensor resized(const Tensor& x, int64_t rows, int64_t columns) {
  if (x.dim(1) == rows && x.dim(2) == columns) return x;
  const Padding added(0, rows - x.dim(1), 0, columns - x.dim(2));
  return reshape(pad2d(reshape(x, {1, 1, x.dim(1), x.dim(2)}), added), {1, rows, columns});
}

}  // namespace

Tensors orthogonalized(const Tensors& directions, int64_t iterations) {
  Tensors results(directions.size());
  std::ranges::transform(directions, results.begin(), as_stack_of_one);
  for (const auto& [rows, columns, members] : stacks_for(results)) {
    Tensors matrices;
    for (const size_t i : members) matrices.push_back(resized(results[i], rows, columns));
    const Tensor stack = newton_schulz(concat(matrices, 0), iterations);
    for (int64_t k = 0; const size_t i : members) {
      const int64_t height = results[i].dim(1), width = results[i].dim(2);
      const Tensor own = resized(slice(stack, 0, k, k + 1), height, width);
      results[i] =
          in_shape(own * (0.2 * std::sqrt(std::max(height, width))), directions[i].shape());
      ++k;
    }
  }
  return results;
}

}  // namespace convoy::detail
