// Every method for a product on the CPU, with every epilogue and with several numbers of workers.
#include "graph/host_threads.hpp"
#include "ops/fused_products.hpp"

namespace convoy::test {
namespace {

using namespace detail;

constexpr const char* direct = "direct";
constexpr const char* winograd = "winograd";
constexpr const char* vendor = "oneDNN";

class CpuProducts : public FusedProducts {
 protected:
  CpuProducts() : FusedProducts(Device::cpu(), DType::f32) {}
  void TearDown() override { set_threads(threads_before_); }

  void check_by(const char* method, const std::vector<ProductProblem>& problems) {
    for (const ProductProblem& problem : problems) {
      set_threads(static_cast<int>(between(1, 7)));
      has_constant_weights_ = between(0, 2) == 0;
      check(problem, std::vector(5, KernelChoice{method}));
    }
  }

 private:
  int threads_before_ = host_threads();
};

TEST_F(CpuProducts, WinogradWithMoreThreadsThanPanels) {
  set_threads(16);
  for (const int64_t channels : {64, 104, 128}) {
    has_constant_weights_ = channels == 104;
    const auto problems = passes({1, channels, 9, 14}, channels, {3, 3}, {{.padding = {1, 1}}});
    for (const size_t pass : {0, 1})
      check(problems[pass], std::vector(5, KernelChoice{"winograd"}));
  }
}

TEST_F(CpuProducts, DirectConvolutionsOfDrawnShapes) {
  for (int round = 0; round < 60; ++round) {
    const Size2 size{between(1, 5), between(1, 5)};
    const int64_t most_stride = between(1, 4);
    const int64_t most_padding = between(0, 4);
    const Convolution conv{{{between(1, most_stride), between(1, most_stride)},
                            {between(0, most_padding), between(0, most_padding)}},
                           std::max<int64_t>(between(-2, 3), 1)};
    const auto channels = [&] { return conv.groups * between(1, round % 4 == 0 ? 80 : 12); };
    const Shape x{between(1, 9), channels(), size[0] + between(0, 14), size[1] + between(0, 9)};
    check_by(direct, passes(x, channels(), size, conv));
  }
  EXPECT_THAT(kernels_run_, testing::ElementsAre("direct"));
}

TEST_F(CpuProducts, DirectConvolutionsInSeveralBlocks) {
  check_by(direct, passes({2, 9, 61, 400}, 3, {3, 2}, {{{2, 1}, {1, 1}}}));
  check_by(direct, passes({40, 1, 12, 12}, 6, {5, 5}, {}));
  check_by(direct, passes({1, 300, 4, 5}, 70, {3, 3}, {}));
}

TEST_F(CpuProducts, GradientsOfLargeDepthwiseFilters) {
  for (int round = 0; round < 12; ++round) {
    const Size2 size{between(1, 7), 5 + 2 * (round % 2)};
    const int64_t channels = 8 * between(1, 4);
    const Convolution conv{{{between(1, 2), between(1, 3)}, {between(0, 3), between(0, 3)}},
                           channels};
    const Shape x{between(1, 4), channels, size[0] + between(0, 9), size[1] + between(0, 9)};
    check_by(direct, {passes(x, channels, size, conv).back()});
  }
  EXPECT_THAT(kernels_run_, testing::ElementsAre("depthwise"));
}

TEST_F(CpuProducts, WinogradOfDrawnShapes) {
  for (int round = 0; round < 50; ++round) {
    const int64_t side = round % 3 == 0 ? 5 : 3;
    const Convolution conv{{.padding = {between(0, 5), between(0, 3)}},
                           std::max<int64_t>(between(-2, 2), 1)};
    const auto channels = [&] { return conv.groups * between(1, round % 5 == 0 ? 70 : 18); };
    const Shape x{between(1, 5), channels(), side + between(0, 14), side + between(0, 9)};
    check_by(winograd, passes(x, channels(), {side, side}, conv));
  }
  EXPECT_THAT(kernels_run_, testing::ElementsAre("Winograd"));
}

TEST_F(CpuProducts, WinogradInSeveralBlocks) {
  check_by(winograd, passes({3, 10, 58, 61}, 18, {3, 3}, {{.padding = {1, 1}}, 2}));
  check_by(winograd, passes({2, 141, 5, 6}, 150, {3, 3}, {{.padding = {1, 1}}}));
}

TEST_F(CpuProducts, Matmuls) {
  for (int round = 0; round < 64; ++round) {
    const auto length = [&](int turn) { return between(1, round / 4 % 4 == turn ? 1300 : 50); };
    const int64_t rows = length(0);
    const int64_t columns = length(1);
    const int64_t depth = length(2);
    const Matmul core{round % 2 == 1, round % 4 >= 2};
    check_by(direct, {{core, core.transpose_a ? Shape{depth, rows} : Shape{rows, depth},
                       core.transpose_b ? Shape{columns, depth} : Shape{depth, columns}}});
  }
}

TEST_F(CpuProducts, OtherCoresWithSeparateEpilogues) {
  check_by(vendor, passes({2, 12, 9, 8}, 20, {3, 3}, {{.padding = {1, 1}, .dilation = {2, 1}}, 2}));
  EXPECT_THAT(kernels_run_, testing::Not(testing::Contains("direct")));
}

TEST_F(CpuProducts, DilatedByPhases) {
  for (int round = 0; round < 24; ++round) {
    const Size2 dilation{between(2, 5), between(1, 4)}, steps{between(0, 2), between(0, 2)};
    const Convolution conv{{{1, 1}, {steps[0] * dilation[0], steps[1] * dilation[1]}, dilation},
                           between(1, 2)};
    const Shape x{between(1, 3), conv.groups * between(1, 20), 3 * dilation[0] + between(0, 9),
                  3 * dilation[1] + between(0, 9)};
    check_by(round % 2 == 0 ? direct : winograd,
             passes(x, conv.groups * between(1, 20), {3, 3}, conv));
  }
  EXPECT_THAT(kernels_run_, testing::SizeIs(2));
}

TEST_F(CpuProducts, NarrowGroupsMerged) {
  for (int round = 0; round < 30; ++round) {
    const int64_t side = between(1, 3), stride = between(1, 2);
    const Convolution conv{{{stride, stride}, {between(0, 2), between(0, 1)}}, between(2, 12)};
    const Shape x{between(1, 3), conv.groups * between(1, 7), side + between(0, 14),
                  side + between(0, 9)};
    check_by("merged groups", passes(x, conv.groups * between(2, 9), {side, side}, conv));
  }
  Graph graph;
  const ValueIds operands{graph.add_input({DType::f32, {1, 32, 9, 9}}),
                          graph.add_input({DType::f32, {32, 4, 3, 3}})};
  graph.add_output(graph.add(Conv2d{{{}, 8}}, operands).front());
  EXPECT_THAT(Plan(graph, Device::cpu(), {}).steps().front().kernel.name,
              testing::EndsWith("in merged groups"));
}

TEST_F(CpuProducts, NeverHideNan) {
  has_nan_ = true;
  check_by(direct, passes({2, 5, 6, 7}, 11, {3, 3}, {}));
  check_by(direct, {{Matmul{false, true}, {24, 40}, {19, 40}}});
}

/// Runs the core, and checks that the rule has chosen Winograd's method for it.
Tensor by_winograd(const Op& core, const Tensors& operands) {
  Graph graph;
  for (const Tensor& operand : operands) graph.add_input(type_of(operand));
  graph.add_output(graph.add(core, ValueIds(graph.inputs())).front());
  const auto plan = std::make_shared<Plan>(graph, Device::cpu(), PlanOptions{});
  EXPECT_EQ(plan->steps().front().kernel.name, "Winograd");
  return run_once(plan, operands).front();
}

TEST_F(CpuProducts, WinogradStaysCloseToFloat64) {
  seed(3);
  for (const int64_t side : {3, 5}) {
    const Convolution same{{.padding = {side / 2, side / 2}}};
    for (const auto& [core, first, second] : passes({2, 96, 16, 16}, 64, {side, side}, same)) {
      // Not centred, as after relu.
      const Tensor a = relu(randn(first));
      const Tensor b = randn(second);
      EXPECT_CLOSE(by_winograd(core, {a, b}),
                   apply_all(core, {a.to(DType::f64), b.to(DType::f64)}).front(), 1e-5)
          << to_string(core);
    }
  }
}

TEST_F(CpuProducts, WinogradSpreadsNanNoFurtherThanItsTile) {
  const Tensor x = set(Tensor::full({2, 64, 16, 16}, 1), {0, 3, 5, 6}, NAN);
  const Tensor y = by_winograd(Conv2d{{{.padding = {1, 1}}}}, {x, Tensor::full({64, 64, 3, 3}, 1)});
  const std::vector<double> values = y.to_values<double>();
  for (int64_t i = 0; i < y.size(); ++i) {
    const int64_t row = i / 16 % 16;
    const int64_t column = i % 16;
    const bool is_first = i < y.size() / 2;
    if (is_first && std::abs(row - 5) <= 1 && std::abs(column - 6) <= 1) {
      ASSERT_TRUE(std::isnan(values[i]));
    }
    if (!is_first || row / 4 != 1 || column / 4 != 1) {
      ASSERT_FALSE(std::isnan(values[i]));
    }
  }
}

}  // namespace
}  // namespace convoy::test
