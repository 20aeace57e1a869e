#include <set>

#include "cpu/kernels.hpp"
#include "graph/trace.hpp"
#include "ops/harness.hpp"
#include "ops/unary.hpp"
#include "support/testing.hpp"

namespace convoy::test {
namespace {

class Operator : public testing::TestWithParam<std::tuple<size_t, size_t>> {
 protected:
  void SetUp() override { require(target().device); }
  static const Case& tested() { return all_cases()[std::get<0>(GetParam())]; }
  static const Target& target() { return all_targets()[std::get<1>(GetParam())]; }
};

TEST_P(Operator, MatchesItsReference) {
  EXPECT_EQ(check_on_target(tested(), target()), "");
  if (&target() == &all_targets().front() && tested().is_smooth()) {
    EXPECT_EQ(check_differences(tested()), "");
  }
}

INSTANTIATE_TEST_SUITE_P(, Operator,
                         testing::Combine(testing::Range(size_t{0}, all_cases().size()),
                                          testing::Range(size_t{0}, all_targets().size())),
                         [](const auto& each) {
                           return all_cases()[std::get<0>(each.param)].name + "_" +
                                  all_targets()[std::get<1>(each.param)].name;
                         });

TEST(Harness, HasACaseForEveryOperator) {
  detail::KernelTable table;
  detail::cpu::add_all_kernels(table);
  const std::vector<std::string_view> names = table.names();
  std::set<std::string_view> uncovered(names.begin(), names.end());
  // Only prediction has these: see cpu_pipelines_test.cpp, and tests/cli/test_quantize.py.
  for (const char* name : {"pipeline", "unpack", "observe"}) uncovered.erase(name);
  // Only passes make these: see tests/plan/recasting_test.cpp.
  for (const char* name : {"projected_moments", "projected_scale_grad", "projected_weight_grad",
                           "projected_filters", "projected_offset", "split_phases", "join_phases"})
    uncovered.erase(name);
  // It is not the true gradient, so it has the test below.
  uncovered.erase("fake_quantize_grad");
  const Target& target = all_targets().at(1);
  for (const Case& tested : all_cases()) {
    const detail::Graph graph = trace_case(tested, draw_inputs(tested, target), target).graph;
    for (const bool plain : {false, true}) {
      const detail::Plan plan(graph, target.device, {.kernels = {.plain = plain}});
      for (const detail::Plan::Step& step : plan.steps())
        uncovered.erase(plan.graph().nodes()[step.node].op.name());
    }
  }
  EXPECT_THAT(uncovered, testing::IsEmpty());
}

// Heat maps of a quantized model need that.
TEST(FakeQuantize, PassesTheGradientWithinItsLevels) {
  const Tensor x = Tensor::from_values({4}, std::vector<float>{-9, -0.4F, 1.3F, 70});
  const auto rounded_sum = [&] {
    return sum(3 * detail::apply_op(detail::Unary<detail::FakeQuantize>{{0.25, 3}}, x));
  };
  EXPECT_THAT(grad(rounded_sum, {x})[0].to_values(), testing::ElementsAre(0, 3, 3, 0));
}

TEST(Harness, NoticesAWrongValueAndAWrongGradient) {
  const Case wrong{"wrong",
                   {data({3, 4})},
                   [](const Tensors& x) { return x[0] * 1.001; },
                   [](const Arrays& x) { return x[0]; }};
  EXPECT_THAT(check_on_target(wrong, all_targets().at(1)), testing::HasSubstr("fused, result"));
  EXPECT_THAT(check_differences(wrong), testing::HasSubstr("input 0"));
}

}  // namespace
}  // namespace convoy::test
