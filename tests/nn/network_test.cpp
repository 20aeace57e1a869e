#include "nn/network.hpp"

#include "ops/cases/references.hpp"
#include "support/testing.hpp"
#include "zoo/networks.hpp"

namespace convoy::test {
namespace {

using detail::Network;
using testing::ElementsAre;

std::vector<std::string> names_of(const nn::NamedTensors& tensors) {
  std::vector<std::string> names;
  for (const nn::NamedTensor& named : tensors) names.push_back(named.name);
  return names;
}

TEST(NamedNetworks, HaveAsManyParametersAsInPyTorch) {
  const std::vector<std::tuple<std::string, Shape, int64_t, int64_t>> networks{
      {"mlp", {2, 1, 28, 28}, 10, 266'610},
      {"lenet", {2, 1, 28, 28}, 10, 44'426},
      {"small", {2, 1, 28, 28}, 10, 421'738},
      {"speednet", {2, 3, 32, 32}, 10, 1'972'792},
      {"resnet18", {2, 3, 32, 32}, 1000, 11'689'512},
      {"resnet50", {2, 3, 32, 32}, 1000, 25'557'032},
      {"resnet34.a1_in1k", {2, 3, 32, 32}, 1000, 21'797'672},
      {"mobilenetv3_small_100", {2, 3, 32, 32}, 1000, 2'542'856},
      {"mobilenetv3_large_100", {2, 3, 32, 32}, 1000, 5'483'032},
      {"mobilenetv4_conv_small", {2, 3, 32, 32}, 1000, 3'774'024},
      {"efficientnet_b0", {2, 3, 32, 32}, 1000, 5'288'548},
      {"efficientnet_b2", {2, 3, 32, 32}, 1000, 9'109'994},
      {"convnext_atto", {2, 3, 32, 32}, 1000, 3'695'520},
      {"convnext_tiny", {2, 3, 32, 32}, 1000, 28'589'128},
      {"espcn", {2, 3, 8, 8}, 3, 26'796}};
  for (const auto& [name, input, outputs, expected] : networks) {
    const auto module = detail::make_named_network(name, outputs);
    int64_t count = 0;
    for (const auto& named : Network::record(*module, {DType::f32, input}, {}).parameters())
      count += named.tensor.size();
    EXPECT_EQ(count, expected) << name;
  }
}

TEST(Module, NamesItsStateAsPyTorchDoes) {
  nn::Sequential network(nn::Conv2d(2, 1), nn::Sequential(relu, nn::BatchNorm()));
  network(Tensor::full({2, 1, 2, 2}, 1));
  EXPECT_THAT(names_of(network.state()), ElementsAre("0.weight", "0.bias", "1.1.weight", "1.1.bias",
                                                     "1.1.running_mean", "1.1.running_var"));
  EXPECT_EQ(network.parameters().size(), 4);
  EXPECT_ERROR(network(Tensor::full({2, 3, 2, 2}, 1)),
               "0.weight was made as f32[2, 1, 1, 1], but this input needs [2, 3, 1, 1]");
  EXPECT_ERROR(network(Tensor::full({1, 1, 1, 1}, 1)),
               "batch_norm at layer 1.1: training needs more than one value");
}

TEST(Module, RefusesALayerThatWasNeverAdded) {
  nn::Linear member(1);
  nn::Function outer([&](const Tensor& x) { return member(x); });
  EXPECT_ERROR(outer(Tensor::full({1, 1}, 1)), "make it one with add");
}

TEST(Module, IsRecordedInEvaluationModeAndKeepsItsOwn) {
  struct Holder : nn::Module {
    nn::Module& held = add("held", nn::Dropout());
    Tensor forward(const Tensor& x) override { return held(x); }
  } module;
  module.held.set_training(false);
  Network::record(module, {DType::f32, {1}}, {});
  EXPECT_TRUE(module.training());
  EXPECT_FALSE(module.held.training());
  nn::Function always = nn::layer(dropout, 0.5, true);
  EXPECT_ERROR(Network::record(always, {DType::f32, {1}}, {}), "told to train");
}

class StoredNetwork : public OnEachDevice {};

TEST_P(StoredNetwork, HoldsNoSizesAndNoMode) {
  nn::Sequential module(nn::Conv2d(4, 3), nn::BatchNorm(), gelu, nn::MaxPool2d(2), flatten);
  Network network = Network::record(module, {DType::f32, {2, 3, 6, 6}}, device());
  const Tensor x = wavy({5, 3, 9, 12});
  EXPECT_CLOSE(network(x), module(x), 1e-5);
  const Tensor while_training = network(x);
  network.set_training(false);
  module.set_training(false);
  EXPECT_CLOSE(network(x), module(x), 1e-5);
  EXPECT_NE(mismatch(Array::of(network(x)), Array::of(while_training), 1e-2), "");
}

TEST_P(StoredNetwork, FreezesWeightsAndStatisticsThroughALayer) {
  nn::Sequential module(nn::Linear(3), nn::BatchNorm(), nn::Linear(2));
  Network network = Network::record(module, {DType::f32, {2, 3}}, device());
  network.freeze_through("1");
  EXPECT_THAT(names_of(network.parameters()), ElementsAre("2.weight", "2.bias"));
  network(wavy({4, 3}));
  EXPECT_THAT(network.state().at(5).tensor.to_values(), testing::Each(1));
  EXPECT_ERROR(network.freeze_through("head"), "no layer 'head'");
}

TEST_P(StoredNetwork, NormalizesDataWhoseMeanDwarfsItsSpread) {
  const Tensor x = wavy({64, 8, 24, 24}) * std::sqrt(2.0) + 1e4;
  const Array y = Array::of(nn::BatchNorm()(x));
  for (const double variance : reference::reduce(y, {0, 2, 3}, false, reference::variance).values) {
    EXPECT_NEAR(std::sqrt(variance), 1, 1e-3);
  }
}

RUN_ON_EACH_DEVICE(StoredNetwork);

}  // namespace
}  // namespace convoy::test
