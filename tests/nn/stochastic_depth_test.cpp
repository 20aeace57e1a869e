#include "nn/analysis/residual_blocks.hpp"
#include "support/testing.hpp"
#include "zoo/networks.hpp"

namespace convoy::test {
namespace {

using detail::Network;

TEST(ResidualBlocks, AreTheSumsWithAPlainShortcut) {
  for (const auto& [name, blocks] : std::vector<std::pair<std::string, size_t>>{
           {"resnet18", 5}, {"convnext_atto", 12}, {"efficientnet_b0", 9}, {"unet", 0}}) {
    const auto module = detail::make_named_network(name, 2);
    const Network network = Network::record(*module, {DType::f32, {1, 3, 32, 32}}, {});
    EXPECT_EQ(detail::residual_branches(network).size(), blocks) << name;
  }
}

/// For an input of 1, its two blocks add 1 and 100.
class TwoBlocks : public nn::Module {
  Tensor forward(const Tensor& x) override {
    const Tensor zero = parameter("zero", {1, 1}, nn::Init::constant(0));
    const Tensor start = relu(x);
    const Tensor middle = start + (matmul(start, zero) + 1);
    return (matmul(middle, zero) + 100) + middle;
  }
};

class StochasticDepth : public OnEachDevice {};

TEST_P(StochasticDepth, DropsLaterBlocksMoreOftenAndKeepsTheMean) {
  constexpr int64_t count = 4000;
  TwoBlocks module;
  Network network = Network::record(module, {DType::f32, {1, 1}}, device());
  network.drop_branches(0.5);
  const Tensor ones = Tensor::full({count, 1}, 1, DType::f32, device());
  seed(0);
  network.set_training(true);
  std::map<int64_t, double> shares;
  for (const float y : network(ones).to_values()) shares[std::lround(3 * (y - 1))] += 1.0 / count;
  const auto share = [](int64_t thirds, double expected) {
    return testing::Pair(thirds, testing::DoubleNear(expected, 0.03));
  };
  EXPECT_THAT(shares, testing::ElementsAre(share(0, 0.125), share(4, 0.375), share(600, 0.125),
                                           share(604, 0.375)));
  network.set_training(false);
  EXPECT_CLOSE(network(ones), ones * 102, 0);
}

RUN_ON_EACH_DEVICE(StochasticDepth);

}  // namespace
}  // namespace convoy::test
