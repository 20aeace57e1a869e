// The passes that turn convolutions into other products: norms from covariances, and phases.
#include "plan/fused.hpp"
#include "plan/passes.hpp"

namespace convoy::test {
namespace {

using testing::Contains;
using testing::Not;

/// On the CPU they must change nothing in float64. On a GPU, in bfloat16, they must be about as
/// near to that as the graph is without them.
class Recasting : public OnEachDevice {
 protected:
  void SetUp() override {
    OnEachDevice::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    if (is_narrow() && !backend_of(device()).fusions().recasts_convolutions) GTEST_SKIP();
  }

  /// Gives the names of the nodes after the passes. The first `constants` inputs get no gradient.
  std::vector<std::string> expect_unchanged(const std::function<Tensor(const Tensors&)>& block,
                                            const std::vector<Shape>& shapes, int constants = 0) {
    Tensors exact, given;
    for (const Shape& shape : shapes) exact.push_back(sample_of(shape, random_));
    // With a constant target, a norm would cancel nearly all of the gradient.
    exact.push_back(1 + 3 * sample_of(block(exact).shape(), random_));
    for (const Tensor& x : exact) given.push_back(is_narrow() ? x.to(DType::f32).to(device()) : x);
    const auto with_gradients = [&](const Tensors& x) {
      const Tensor y = block(x);
      Tensors results =
          grad(mean(square(y - x.back())), Tensors(x.begin() + constants, x.end() - 1));
      results.push_back(y);
      return results;
    };
    const Tensors expected = with_gradients_of(with_gradients, exact);
    const TracedFunction traced = trace_function(with_gradients, given);
    std::ranges::copy(traced.captured, std::back_inserter(given));
    const Graph before = remove_dead_nodes(
        settle_layouts(is_narrow() ? lower_precision(traced.graph) : traced.graph));
    const Graph after = remove_dead_nodes(normalize_by_covariance(convolve_phases(before, 0), 0));
    const Tensors usual = run_once(std::make_shared<Plan>(before, device(), PlanOptions{}), given);
    const Tensors actual = run_once(std::make_shared<Plan>(after, device(), PlanOptions{}), given);
    for (size_t i = 0; i < actual.size(); ++i) {
      const double most = is_narrow() ? 2 * error_of(usual[i], expected[i]) + 4e-3 : 1e-11;
      EXPECT_LE(error_of(actual[i], expected[i]), most) << "result " << i << " of\n"
                                                        << to_string(after);
    }
    std::vector<std::string> names;
    for (const Node& node : after.nodes()) names.emplace_back(node.op.name());
    return names;
  }

  static bool is_narrow() { return device() != Device::cpu(); }

 private:
  static Tensors with_gradients_of(const Body& function, Tensors inputs) {
    const TracedFunction traced = trace_function(function, inputs);
    std::ranges::copy(traced.captured, std::back_inserter(inputs));
    const PlanOptions plain{.kernels = {.plain = true}};
    return run_once(std::make_shared<Plan>(traced.graph, Device::cpu(), plain), inputs);
  }

  static double error_of(const Tensor& actual, const Tensor& expected) {
    const Tensor gap = actual.to(Device::cpu()).to(DType::f64) - expected;
    return std::sqrt(sum_squares(gap).item() / sum_squares(expected).item());
  }

  std::mt19937 random_{1};
};
RUN_ON_EACH_DEVICE(Recasting);

TEST_P(Recasting, ABottleneckReadsItsWideResultOnlyOnce) {
  const auto block = [](const Tensors& x) {
    const Tensor narrow = relu(batch_normalized(conv2d(x[0], x[1]), x[2], x[3]));
    const Tensor y = relu(batch_normalized(conv2d(narrow, x[4]), x[5], x[6]) + conv2d(x[0], x[7]));
    return conv2d(y, x[8] / 8);
  };
  const auto names = expect_unchanged(block, {{6, 40, 19, 21},
                                              {16, 40, 1, 1},
                                              {16},
                                              {16},
                                              {72, 16, 1, 1},
                                              {72},
                                              {72},
                                              {72, 40, 1, 1},
                                              {8, 72, 1, 1}});
  EXPECT_EQ(std::ranges::count(names, "batch_norm_input_grad"), 1);
  EXPECT_THAT(names, Contains("projected_weight_grad"));
}

TEST_P(Recasting, AnExpansionMayHaveAnyActivationAndAnInputFarFromZero) {
  const auto block = [](const Tensors& x) {
    return silu(batch_normalized(conv2d(x[0] + 6, x[1]), x[2], x[3]));
  };
  for (const int constants : {0, 1, 2}) {
    EXPECT_THAT(expect_unchanged(block, {{5, 8, 23, 17}, {48, 8, 1, 1}, {48}, {48}}, constants),
                Not(Contains("batch_norm_sums")));
  }
}

TEST_P(Recasting, TheStatisticsMayAlsoBeThoseOfOtherPixels) {
  const auto block = [](const Tensors& x) {
    const Tensor z = conv2d(x[1], x[2]);
    const Tensor moments =
        concat({apply_op(ChannelMoments{}, z), apply_op(ChannelMoments{}, x[0] + 3)}, 0);
    const Tensor statistics = apply_all(MergeMoments{1e-5, 0.1}, {moments, x[4], x[4]}).front();
    return apply_op(BatchNormApply{}, z, statistics, x[3], x[4]);
  };
  EXPECT_THAT(expect_unchanged(block, {{4, 24, 9, 9}, {4, 8, 9, 9}, {24, 8, 1, 1}, {24}, {24}}, 1),
              Contains("projected_offset"));
}

TEST_P(Recasting, AResultThatIsAlsoReadElsewhereStays) {
  const auto block = [](const Tensors& x) {
    const Tensor z = conv2d(x[0], x[1]);
    return batch_normalized(z, x[2], x[3]) + z;
  };
  EXPECT_THAT(expect_unchanged(block, {{2, 8, 5, 5}, {24, 8, 1, 1}, {24}, {24}}),
              Not(Contains("projected_moments")));
}

TEST_P(Recasting, StridesOverFewChannelsBecomePhases) {
  struct Stem {
    Shape x, w;
    Size2 stride, padding;
  };
  for (const auto& [x, w, stride, padding] : {Stem{{2, 3, 30, 33}, {16, 3, 7, 7}, {2, 2}, {3, 3}},
                                              Stem{{2, 3, 39, 42}, {24, 3, 11, 11}, {4, 4}, {2, 0}},
                                              Stem{{3, 1, 17, 20}, {8, 1, 5, 8}, {1, 3}, {4, 1}}}) {
    const auto block = [&, stride = stride, padding = padding](const Tensors& given) {
      return conv2d(given[0], given[1], {},
                    {.stride = {stride[0], stride[1]}, .padding = {padding[0], padding[1]}});
    };
    EXPECT_EQ(std::ranges::count(expect_unchanged(block, {x, w}), "split_phases"), 2);
  }
}

}  // namespace
}  // namespace convoy::test
