// Every candidate for a fused product on CUDA, with every ending. The operands are -1, 0 and 1, so
// that bfloat16 holds every result exactly, and one term too many or too few shows.
#include <random>
#include <set>

#include "graph/errors.hpp"
#include "graph/tensor_data.hpp"
#include "graph/trace.hpp"
#include "ops/batch_norm.hpp"
#include "ops/product.hpp"
#include "ops/reduce.hpp"
#include "ops/unary.hpp"
#include "plan/executor.hpp"
#include "support/testing.hpp"

namespace convoy::test {
namespace {

using namespace detail;

struct ProductProblem {
  Op core;
  Shape first, second;
};

class FusedProducts : public testing::Test {
 protected:
  void SetUp() override { require(Device::cuda()); }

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

  /// Each of the candidates, with the endings in turn.
  void check(const ProductProblem& problem, const std::vector<int>& candidates) {
    const std::vector<ProductEnding> endings = endings_of(problem.core);
    for (size_t e = 0; e < endings.size(); ++e) {
      const Product product{endings[e], problem.core};
      SCOPED_TRACE(fmt::format("{} of {} and {}", to_string(product), to_string(problem.first),
                               to_string(problem.second)));
      Tensors operands{ternary(problem.first), ternary(problem.second)};
      if (has_nan_) operands[0] = set(operands[0], Shape(operands[0].rank(), 0), NAN);
      const Tensors expected = step_by_step(product, operands);
      for (size_t i = (e + turn_) % endings.size(); i < candidates.size(); i += endings.size())
        check_candidate(product, operands, expected, candidates[i]);
    }
    ++turn_;
  }

  static std::vector<int> own_candidates() {
    std::vector<int> candidates(16);
    std::ranges::generate(candidates, [next = 0]() mutable { return 4 * next++; });
    return candidates;
  }

  std::set<std::string> kernels_run_;
  bool has_nan_ = false;

 private:
  static std::vector<ProductEnding> endings_of(const Op& core) {
    const auto* matmul = core.as<Matmul>();
    if (core.as<Conv2dWeightGrad>() || (matmul && matmul->transpose_a))
      return {{}, {.gives_sums = true}};
    std::vector<ProductEnding> endings{
        {.adds_bias = true},
        {.adds_bias = true, .rectifies = true},
        {.adds_residual = true, .adds_bias = true, .rectifies = true},
        {.masks = true}};
    endings.push_back({.gives_moments = core.as<Conv2d>() != nullptr});
    return endings;
  }

  Tensor ternary(const Shape& shape) {
    return generate(shape, [&](const Index&) { return between(-1, 1); })
        .to_tensor(DType::f32, Device::cpu());
  }

  /// On the CPU. Adds the ending's operands to the core's.
  Tensors step_by_step(const Product& product, Tensors& operands) {
    Tensor y = apply_all(product.core, operands).front();
    if (product.adds_residual) y = y + operands.emplace_back(ternary(y.shape()));
    if (product.masks)
      y = apply_op(UnaryGrad<Relu>{}, operands.emplace_back(ternary(y.shape())), y);
    if (product.adds_bias) y = add_bias(y, operands.emplace_back(ternary({y.dim(1)})));
    if (product.rectifies) y = relu(y);
    if (product.gives_moments) return {y, merged(apply_op(ChannelMoments{}, y))};
    if (product.gives_sums) return {y, apply_op(channel_sum_of(operands[0].rank()), operands[0])};
    return {y};
  }

  static Tensor merged(const Tensor& moments) { return apply_op(RankMoments{}, moments); }

  void check_candidate(const Product& product, const Tensors& operands, const Tensors& expected,
                       int candidate) {
    Graph graph;
    Tensors inputs;
    for (const Tensor& operand : operands) {
      inputs.push_back(
          operand.to(Device::cuda()).to(operand.rank() == 1 ? DType::f32 : DType::bf16));
      graph.add_input(type_of(inputs.back()));
    }
    if (product.has_narrow_bias(inputs[0].dtype()))
      graph.add_input(type_of(inputs.emplace_back(inputs.back().to(DType::bf16))));
    for (const ValueId result : graph.add(product, ValueIds(graph.inputs())))
      graph.add_output(result);
    const auto plan = std::make_shared<Plan>(graph, Device::cuda(),
                                             PlanOptions{.kernels = {.candidate = candidate}});
    const std::string& name = plan->steps().front().kernel.name;
    kernels_run_.insert(name.substr(0, name.find(',')));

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

  std::mt19937 random_{1};
  size_t turn_ = 0;
};

TEST_F(FusedProducts, OwnConvolutionsOfUsualShapes_cuda) {
  const Convolution same{{.padding = {1, 1}}};
  for (const auto& problems :
       {passes({2, 3, 37, 41}, 64, {7, 7}, {{{2, 2}, {3, 3}}}),
        passes({1, 3, 47, 43}, 96, {11, 11}, {{{4, 4}}}), passes({3, 1, 28, 28}, 6, {5, 5}, {}),
        passes({2, 64, 19, 18}, 32, {3, 3}, same), passes({2, 32, 17, 20}, 12, {3, 3}, same),
        passes({3, 24, 11, 13}, 136, {1, 1}, {})}) {
    for (const ProductProblem& problem : problems) check(problem, own_candidates());
  }
  EXPECT_THAT(kernels_run_, testing::Contains("own"));
}

TEST_F(FusedProducts, OwnConvolutionsOfDrawnShapes_cuda) {
  for (int round = 0; round < 30; ++round) {
    const Size2 size{between(1, 4), between(1, 4)};
    const int64_t most_stride = between(1, 3);
    const Convolution conv{{{between(1, most_stride), between(1, most_stride)},
                            {between(0, 2), between(0, 4)},
                            {between(1, 2), between(1, 2)}},
                           std::max<int64_t>(between(-1, 3), 1)};
    const auto channels = [&] {
      return conv.groups * (between(0, 1) == 0 ? between(1, 20) : 8 * between(1, 3));
    };
    const auto side = [&](int axis) {
      return conv.window.dilation[axis] * (size[axis] - 1) + between(1, 20);
    };
    const Shape x{between(1, 3), channels(), side(0), side(1)};
    const std::vector<int> candidates{0, 4 * static_cast<int>(between(1, 7)),
                                      4 * static_cast<int>(between(8, 14))};
    for (const ProductProblem& problem : passes(x, channels(), size, conv))
      check(problem, candidates);
  }
}

TEST_F(FusedProducts, Depthwise_cuda) {
  for (int round = 0; round < 20; ++round) {
    const Size2 size{between(1, 7), between(1, 7)};
    const int64_t channels = round % 2 == 0 ? between(2, 20) : 8 * between(1, 20);
    const Convolution conv{{{between(1, 3), between(1, 3)},
                            {between(0, 3), between(0, 3)},
                            {between(1, 2), between(1, 2)}},
                           channels};
    const auto side = [&](int axis) {
      return conv.window.dilation[axis] * (size[axis] - 1) + between(1, 20);
    };
    for (const ProductProblem& problem :
         passes({between(1, 3), channels, side(0), side(1)}, channels, size, conv))
      check(problem, {0});
  }
  EXPECT_THAT(kernels_run_, testing::ElementsAre("own"));
}

TEST_F(FusedProducts, OwnMatmuls_cuda) {
  for (int round = 0; round < 48; ++round) {
    const auto length = [&](int64_t most) { return between(1, most) << between(0, 2); };
    const int64_t rows = length(20);
    const int64_t columns = length(20);
    const int64_t depth = length(round % 3 == 0 ? 300 : 20);
    const Matmul core{round % 2 == 1, round % 4 >= 2};
    check({core, core.transpose_a ? Shape{depth, rows} : Shape{rows, depth},
           core.transpose_b ? Shape{columns, depth} : Shape{depth, columns}},
          {0, 4, 8, 12});
  }
  EXPECT_THAT(kernels_run_, testing::ElementsAre("own"));
}

TEST_F(FusedProducts, VendorsWithSeparateEndings_cuda) {
  for (const int64_t groups : {1, 2}) {
    for (const ProductProblem& problem :
         passes({2, 32, 9, 8}, 64, {3, 3}, {{.padding = {1, 1}}, groups})) {
      for (const int candidate : {1, 2, 3}) check(problem, std::vector(5, candidate));
    }
  }
  check({Matmul{false, true}, {24, 40}, {16, 40}}, std::vector(5, 1));
  check({Matmul{true, false}, {40, 24}, {40, 16}}, std::vector(2, 1));
  EXPECT_THAT(kernels_run_, testing::IsSupersetOf({"cuDNN", "cuBLASLt"}));
}

TEST_F(FusedProducts, KeepAnInfinity_cuda) {
  const Tensor x = Tensor::full({1, 8, 2, 2}, INFINITY, DType::bf16, Device::cuda());
  const Tensor w = Tensor::full({8, 8, 1, 1}, 1, DType::bf16, Device::cuda());
  EXPECT_THAT(conv2d(x, w).to_values<double>(), testing::Each(INFINITY));
}

TEST_F(FusedProducts, NeverHideNan_cuda) {
  has_nan_ = true;
  for (const int candidate : {0, 1, 2, 5}) {
    check({Conv2d{}, {2, 64, 9, 8}, {64, 64, 1, 1}}, std::vector(5, candidate));
    check({Matmul{false, true}, {24, 40}, {16, 40}}, std::vector(5, candidate));
  }
}

}  // namespace
}  // namespace convoy::test
