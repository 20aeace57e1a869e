// Runs chosen kernels for a product, with every epilogue, against float64. The operands are -1, 0
// and 1, so that bfloat16 holds every result exactly, and one term too many or too few shows.
#pragma once

#include <random>
#include <set>

#include "base/errors.hpp"
#include "graph/tensor_data.hpp"
#include "graph/trace.hpp"
#include "ops/batch_norm.hpp"
#include "ops/product.hpp"
#include "ops/reduce.hpp"
#include "ops/unary.hpp"
#include "plan/executor.hpp"
#include "support/testing.hpp"

namespace convoy::test {

using namespace detail;

struct ProductProblem {
  Op core;
  Shape first, second;
};

class FusedProducts : public testing::Test {
 protected:
  FusedProducts(Device device, DType dtype) : device_(device), dtype_(dtype) {}
  void SetUp() override { require(device_); }

  int64_t between(int64_t least, int64_t most) {
    return least + static_cast<int64_t>(random_() % (most - least + 1));
  }

  /// The three passes of a convolution.
  static std::vector<ProductProblem> passes(const Shape& x, int64_t filters, Size2 size,
                                            const Convolution& conv) {
    const Shape w{filters, x[1] / conv.groups, size[0], size[1]};
    const Shape y = Conv2d{conv}.infer({DType::f32, x}, {DType::f32, w}).shape;
    return {{Conv2d{conv}, x, w},
            {Conv2dInputGrad{{conv, x}}, y, w},
            {Conv2dWeightGrad{{conv, w}}, y, x}};
  }

  /// Each of the candidates, with the epilogues in turn.
  void check(const ProductProblem& problem, const std::vector<KernelChoice>& candidates) {
    const std::vector<Epilogue> epilogues = epilogues_of(problem.core);
    for (size_t e = 0; e < epilogues.size(); ++e) {
      const Product product{epilogues[e], problem.core};
      SCOPED_TRACE(fmt::format("{} of {} and {}", to_string(product), to_string(problem.first),
                               to_string(problem.second)));
      Tensors operands{ternary(problem.first), ternary(problem.second)};
      if (has_nan_) operands[0] = set(operands[0], Shape(operands[0].rank(), 0), NAN);
      const Tensors expected = step_by_step(product, operands);
      for (size_t i = (e + turn_) % epilogues.size(); i < candidates.size(); i += epilogues.size())
        check_candidate(product, operands, expected, candidates[i]);
    }
    ++turn_;
  }

  /// By their suppliers, and in full.
  std::set<std::string> kernels_run_, names_run_;
  bool has_nan_ = false;
  bool has_constant_weights_ = false;
  /// Has epilogues run as programs, which also give their result's sums and the core's result.
  bool has_programs_ = false;

 private:
  [[nodiscard]] std::vector<Epilogue> epilogues_of(const Op& core) const {
    const bool gives_sums = backend_of(device_).fusions().product_sums;
    const auto* matmul = core.as<Matmul>();
    if (core.as<Conv2dWeightGrad>() || (matmul && matmul->transpose_a))
      return {{}, {.gives_sums = gives_sums}};
    std::vector<Epilogue> epilogues{{.adds_bias = true},
                                    {.adds_bias = true, .rectifies = true},
                                    {.adds_residual = true, .adds_bias = true, .rectifies = true},
                                    {.masks = true}};
    epilogues.push_back({.gives_moments = gives_sums && core.as<Conv2d>()});
    return epilogues;
  }

  Tensor ternary(const Shape& shape) {
    return generate(shape, [&](const Index&) { return between(-1, 1); })
        .to_tensor(DType::f32, Device::cpu());
  }

  /// On the CPU. Adds the epilogue's operands to the core's.
  Tensors step_by_step(const Product& product, Tensors& operands) {
    Tensor y = apply_all(product.core, {operands[0].to(DType::f64), operands[1].to(DType::f64)})
                   .front()
                   .to(DType::f32);
    const Tensor core = y;
    if (product.adds_residual) y = y + operands.emplace_back(ternary(y.shape()));
    if (product.masks)
      y = apply_op(UnaryGrad<Relu>{}, operands.emplace_back(ternary(y.shape())), y);
    if (product.adds_bias) y = add_bias(y, operands.emplace_back(ternary({y.dim(1)})));
    if (product.rectifies) y = relu(y);
    if (runs_as_program(product)) return {y, apply_op(channel_sum_of(y.rank()), y), core};
    if (product.gives_moments) return {y, merged(apply_op(ChannelMoments{}, y))};
    if (product.gives_sums) return {y, apply_op(channel_sum_of(operands[0].rank()), operands[0])};
    return {y};
  }

  [[nodiscard]] bool runs_as_program(const Product& product) const {
    return has_programs_ && (product.adds_bias || product.masks);
  }

  static Product with_program(const Product& product, const Types& operands) {
    Pointwise program = product.epilogue_as_program(operands);
    const Pointwise::Result y = program.results[0];
    program.results.push_back({y.value, {.channels = true}, 1, {DType::f32, {program.channels}}});
    program.results.push_back({0, Variation::full(), 1, y.type});
    return {{}, product.core, program};
  }

  static Tensor merged(const Tensor& moments) { return apply_op(RankMoments{}, moments); }

  void check_candidate(const Product& product, const Tensors& operands, const Tensors& expected,
                       const KernelChoice& candidate) {
    Graph graph;
    Tensors inputs;
    for (const Tensor& operand : operands) {
      inputs.push_back(operand.to(device_).to(operand.rank() == 1 ? DType::f32 : dtype_));
      graph.add_input(type_of(inputs.back()));
    }
    if (product.has_narrow_bias(dtype_))
      graph.add_input(type_of(inputs.emplace_back(inputs.back().to(DType::bf16))));
    const Product op =
        runs_as_program(product) ? with_program(product, graph.types(graph.inputs())) : product;
    for (const ValueId result : graph.add(op, ValueIds(graph.inputs()))) graph.add_output(result);
    const auto plan = std::make_shared<Plan>(
        graph, device_, PlanOptions{.kernels = {.pinned = candidate}},
        has_constant_weights_ ? Tensors(inputs.begin() + 1, inputs.end()) : Tensors{});
    const std::string& name = plan->steps().front().kernel.name;
    kernels_run_.insert(name.substr(0, name.find(',')));
    names_run_.insert(name);

    Tensors results = plan->allocate_outputs();
    for (const Tensor& result : results) result.assign(full_like(result, NAN));
    Executor executor(plan);
    executor.bind(inputs, results);
    executor.run();
    if (product.gives_moments) results[1] = merged(results[1]);
    for (size_t i = 0; i < results.size(); ++i) {
      EXPECT_EQ(mismatch(Array::of(results[i]), Array::of(expected[i]), 1e-4), "")
          << name << ", result " << i;
    }
  }

  Device device_;
  DType dtype_;
  std::mt19937 random_{1};
  size_t turn_ = 0;
};

}  // namespace convoy::test
