#include <cmath>

#include "support/testing.hpp"

namespace convoy::test {
namespace {

using testing::ElementsAre;
using testing::FloatEq;

std::vector<std::vector<float>> values_of(const nn::Module& module) {
  std::vector<std::vector<float>> values;
  for (const nn::NamedTensor& named : module.state()) values.push_back(named.tensor.to_values());
  return values;
}

class Optimizer : public OnEachDevice {};

TEST_P(Optimizer, ANonFiniteStepLeavesNoTrace) {
  const auto train = [](const Tensors& batches, const std::vector<int>& expected_flags) {
    seed(1);
    nn::Sequential network(nn::Linear(4), nn::BatchNorm(), relu, nn::Linear(2));
    optim::Optimizer optimizer(network, optim::Adam{0.1});
    const auto step = compile(
        [&](const Tensor& x) {
          return optimizer.minimize(softmax_cross_entropy(network(x), labels({0, 1, 1})));
        },
        {.deterministic = true});
    for (size_t i = 0; i < batches.size(); ++i)
      EXPECT_EQ(step(batches[i]).item(), expected_flags[i]);
    return values_of(network);
  };
  const Tensor good = wavy({3, 2});
  const Tensor bad = floats({3, 2}, {1, 2, NAN, 4, 5, 6});
  EXPECT_EQ(train({good, bad, good}, {1, 0, 1}), train({good, good}, {1, 1}));
}

TEST_P(Optimizer, AnInfiniteGradientStopsAStepWhoseLossIsFinite) {
  const Tensor w = floats({1}, {1e-30F});
  optim::Optimizer optimizer({w}, optim::Sgd{0.1});
  EXPECT_EQ(compile([&] { return optimizer.minimize(sum(floats({1}, {1}) / w)); })().item(), 0);
  EXPECT_THAT(w.to_values(), ElementsAre(1e-30F));
}

TEST_P(Optimizer, ReadsEachParametersSettingsAtEveryStep) {
  const Tensors w{floats({1}, {1}), floats({1}, {1}), floats({1}, {1}), floats({1}, {1})};
  optim::Optimizer optimizer(w, optim::Sgd{0.25});
  const auto step = compile([&] { optimizer.minimize(sum(w[0] + w[1] + w[2] + w[3])); });
  const auto values = [&] {
    return std::vector{w[0].item(), w[1].item(), w[2].item(), w[3].item()};
  };
  step();
  EXPECT_THAT(values(), testing::Each(0.75));

  optimizer.set_rate(0.5);
  optimizer.configure(w[0], {.rate_factor = 2});
  optimizer.configure(w[1], {.weight_decay = 1});
  optimizer.configure(w[2], {.clip = 0.125});
  optimizer.configure(w[3], {.frozen = true});
  step();
  EXPECT_THAT(values(), ElementsAre(-0.25, -0.125, 0.125, 0.75));

  optimizer.set_rate(0);
  step();
  EXPECT_THAT(values(), ElementsAre(-0.25, -0.125, 0.125, 0.75));
}

TEST_P(Optimizer, AdamCountsFromAParametersOwnFirstUpdate) {
  const Tensor w = floats({1}, {1});
  optim::Optimizer optimizer({w}, optim::Adam{0.25});
  const auto step = compile([&] { optimizer.minimize(sum(w * 3)); });
  optimizer.configure(w, {.frozen = true});
  for (int i = 0; i < 5; ++i) step();
  optimizer.configure(w, {});
  step();
  EXPECT_THAT(w.to_values(), ElementsAre(FloatEq(0.75)));
}

TEST_P(Optimizer, UpdatesMoreTensorsThanOneLaunchTakes) {
  Tensors weights;
  for (int64_t size = 1; size <= 150; ++size)
    weights.push_back(Tensor::full({size * 9}, 1, DType::f32, device()));
  optim::Optimizer optimizer(weights, optim::Sgd{0.25});
  compile([&] {
    Tensor loss = Tensor::full({}, 0, DType::f32, device());
    for (const Tensor& w : weights) loss = loss + sum(w);
    optimizer.minimize(loss);
  })();
  for (const Tensor& w : weights) EXPECT_THAT(w.to_values(), testing::Each(0.75));
}

TEST_P(Optimizer, ClipsTheJointNormOfTheGradients) {
  const Tensors w{floats({1}, {0}), floats({1}, {0})};
  optim::Optimizer optimizer(w, optim::Sgd{1}, {.max_gradient_norm = 10});
  const auto step =
      compile([&](const Tensor& scale) { optimizer.minimize(sum(scale * (3 * w[0] + 4 * w[1]))); });
  step(floats({1}, {1}));
  step(floats({1}, {100}));
  EXPECT_NEAR(w[0].item(), -3 - 6, 1e-5);
  EXPECT_NEAR(w[1].item(), -4 - 8, 1e-5);
}

TEST_P(Optimizer, ClipsHugeGradientsAndLeavesFrozenOnesOut) {
  const Tensors w{floats({1}, {0}), floats({1}, {0})};
  optim::Optimizer optimizer(w, optim::Sgd{1}, {.max_gradient_norm = 1});
  optimizer.configure(w[1], {.frozen = true});
  compile([&] { optimizer.minimize(sum(1e20 * w[0] + 1e30 * w[1])); })();
  EXPECT_NEAR(w[0].item(), -1, 1e-6);
}

TEST_P(Optimizer, ClassicalMomentumRemembersEarlierRates) {
  const Tensor w = floats({1}, {0});
  optim::Optimizer optimizer({w}, optim::Momentum{1});
  const auto step = compile([&] { optimizer.minimize(sum(w)); });
  step();
  optimizer.set_rate(0.1);
  step();
  EXPECT_NEAR(w.item(), -2, 1e-6);
}

TEST_P(Optimizer, RefusesParametersThatItWouldMissOrRepeat) {
  const Tensor x = floats({1, 1}, {1});
  EXPECT_ERROR(optim::Optimizer({x, x}, optim::Sgd{}).step(), "twice");
  nn::Sequential network(nn::Linear(1));
  optim::Optimizer optimizer(network, optim::Sgd{});
  const auto step = [&] { optimizer.minimize(sum(network(x))); };
  compile(step)();
  network.append(nn::Linear(1));
  EXPECT_ERROR(compile(step)(), "gained parameters");
}

TEST_P(Optimizer, ClipsWeightsButNoBias) {
  nn::Sequential network(nn::PositionAffine(),
                         nn::Conv2d(1, 1, {}, {.init = nn::Init::constant(1)}));
  optim::Optimizer optimizer(network, optim::Sgd{100}, {.weight_clip = 0.5});
  compile([&] { optimizer.minimize(sum(network(floats({1, 1, 1, 1}, {1})))); })();
  for (const auto& [name, tensor] : network.parameters()) {
    EXPECT_NEAR(tensor.item(), name.ends_with("bias") ? -100 : -0.5, name == "1.bias" ? 1 : 0)
        << name;
  }
}

TEST_P(Optimizer, AdagradDividesByOneBeforeAnyGradient) {
  const Tensor w = floats({2}, {1, 1});
  optim::Optimizer optimizer({w}, optim::Adagrad{0.25});
  compile([&] { optimizer.minimize(sum(w * floats({2}, {0, 7}))); })();
  EXPECT_THAT(w.to_values(), ElementsAre(1, 0.75));
}

TEST_P(Optimizer, AccumulatesUntilAStepClears) {
  const Tensor w = floats({1}, {0});
  optim::Optimizer optimizer({w}, optim::Adam{.rate = 1, .epsilon = 3});
  const auto accumulate =
      compile([&](const Tensor& derivative) { optimizer.accumulate(sum(w * derivative)); });
  for (const float derivative : {1.0F, NAN, 2.0F}) accumulate(floats({1}, {derivative}));
  EXPECT_EQ(w.item(), 0);
  // Accumulating has not advanced Adam's count, so this is a first step: 3 / (3 + epsilon).
  EXPECT_EQ(optimizer.step().item(), 1);
  EXPECT_NEAR(w.item(), -0.5, 1e-6);
  compile([&] {
    optimizer.accumulate(sum(w));
    optimizer.accumulate(sum(w * 2));
    optimizer.step();
  })();
  EXPECT_NEAR(w.item(), -1, 1e-6);
}

TEST_P(Optimizer, AMaskedWeightGetsNoGradient) {
  seed(1);
  nn::Linear layer(1, {.bias = false, .dropout = 0.5, .init = nn::Init::constant(1)});
  optim::Optimizer optimizer(layer, optim::Sgd{1});
  const Tensor x = Tensor::full({1, 64}, 1, DType::f32, device());
  compile([&] { optimizer.minimize(sum(layer(x))); })();
  const std::vector<float> weights = layer.parameters().front().tensor.to_values();
  EXPECT_THAT(weights, testing::AllOf(testing::Each(testing::AnyOf(1, -1)), testing::Contains(1),
                                      testing::Contains(-1)));
}

TEST_P(Optimizer, AMovingAverageOwesNothingToItsStart) {
  nn::Linear layer(1, {.bias = false});
  layer(floats({1, 1}, {1}));
  const Tensor w = layer.parameters().front().tensor;
  optim::MovingAverage average(layer, 0.5);
  for (const float value : {3.0F, 6.0F}) {
    w.assign(floats({1, 1}, {value}));
    average.update();
  }
  average.apply();
  EXPECT_FLOAT_EQ(w.item(), (3 + 2 * 6) / 3.0);
}

RUN_ON_EACH_DEVICE(Optimizer);

}  // namespace
}  // namespace convoy::test
