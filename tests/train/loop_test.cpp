// A run with several losses and optimizers: a generator, and a critic that it has to fool.
#include "train/loop.hpp"

#include "graph/generator.hpp"
#include "support/testing.hpp"

namespace convoy::test {
namespace {

using namespace detail;

struct AdversarialRun {
  explicit AdversarialRun(Device device) {
    const SeedScope seeded(1);
    const Tensor x = randn({64, 2}).to(device);
    data = {x, x * 2 + 1};
    generator(x);
  }

  [[nodiscard]] std::vector<NamedLoss> losses(const Batch& batch) {
    const auto distance_from = [&](const Tensor& sample, double verdict) {
      return mean(square((*critic)(sample)-verdict));
    };
    const Tensor made = generator(batch.inputs);
    return {{"pixel", mean_squared_error(made, batch.targets)},
            {"adversarial", 0.1 * distance_from(made, 1)},
            {"critic", distance_from(detach(made), 0) + distance_from(batch.targets, 1), "critic"}};
  }

  Progress train(const Checkpoints& checkpoints, int64_t last_step = INT64_MAX) {
    const FitOptions options{.steps = 200,
                             .optimizer = optim::Adam{0.05},
                             .compile = {.deterministic = true},
                             .callback = [=](const Progress& now) { return now.step < last_step; }};
    const Objective objective{std::bind_front(&AdversarialRun::losses, this),
                              {{"critic", critic, optim::Sgd{0.01, 0.5}}}};
    return run_steps(generator, *make_row_feed(data, {64, 16}), objective, options, checkpoints);
  }

  Batch data;
  nn::Linear generator{2};
  std::shared_ptr<nn::Linear> critic = std::make_shared<nn::Linear>(1);
};

using SeveralLosses = OnEachDevice;

TEST_P(SeveralLosses, EachNetworkLearnsFromItsOwn) {
  const Progress last = AdversarialRun(device()).train({});
  ASSERT_THAT(last.losses, testing::SizeIs(3));
  EXPECT_LT(last.losses.at("pixel"), 0.01);
  // A critic that cannot tell the two apart does best by answering one half.
  EXPECT_NEAR(last.losses.at("critic"), 0.5, 0.03);
  EXPECT_NEAR(last.loss, last.losses.at("pixel") + last.losses.at("adversarial"), 1e-6);
}

TEST_P(SeveralLosses, ACheckpointKeepsTheCriticAndItsOptimizer) {
  AdversarialRun whole(device());
  const Progress expected = whole.train({});

  AdversarialRun stopped(device());
  LoopState kept;
  stopped.train({.keep = [&](const LoopState& state) { kept = state; }, .seconds = INFINITY}, 20);
  ASSERT_LT(kept.step, expected.step);

  AdversarialRun resumed(device());
  for (size_t i = 0; const auto& [name, tensor] : resumed.generator.state())
    tensor.assign(stopped.generator.state()[i++].tensor);
  EXPECT_EQ(resumed.train({.start = kept}).losses, expected.losses);
  EXPECT_EQ(resumed.critic->state()[0].tensor.to_values(),
            whole.critic->state()[0].tensor.to_values());
}

RUN_ON_EACH_DEVICE(SeveralLosses);

}  // namespace
}  // namespace convoy::test
