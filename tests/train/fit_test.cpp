#include <bit>
#include <set>

#include "support/testing.hpp"
#include "zoo/networks.hpp"

namespace convoy::test {
namespace {

Tensor plain_cross_entropy(const Tensor& logits, const Tensor& labels) {
  return softmax_cross_entropy(logits, labels);
}

class Fit : public OnEachDevice {
 protected:
  /// Noisy pictures that are brighter in the half that their class names.
  static Dataset halves(int64_t count) {
    std::vector<int64_t> classes(count);
    for (int64_t i = 0; i < count; i += 2) classes[i] = 1;
    const Array signal = generate4({count, 1, 28, 28}, [&](int64_t n, int64_t, int64_t i, int64_t) {
      return i / 14 == classes[n] ? 1 : 0;
    });
    return {signal.to_tensor(DType::f32, device()) + wavy(signal.shape), labels(classes)};
  }
};

TEST_P(Fit, TeachesEachNamedClassifier) {
  const Dataset data = halves(32);
  for (const char* name : {"mlp", "lenet", "small", "speednet"}) {
    const auto network = detail::make_named_network(name, 2);
    const Progress last = fit(*network, data, plain_cross_entropy,
                              {.epochs = 5,
                               .batch = 8,
                               .optimizer = optim::Adam{3e-3},
                               .compile = {.bfloat16 = device() != Device::cpu()}});
    EXPECT_LT(last.loss, 0.05) << name;
    EXPECT_FALSE(network->training());
  }
}

TEST_P(Fit, GivesTheSameBitsForTheSameSeed) {
  const auto trained = [data = halves(32)](uint64_t seed) {
    const auto network = detail::make_named_network("small", 2);
    fit(*network, data, plain_cross_entropy,
        {.steps = 6, .batch = 8, .seed = seed, .compile = {device() != Device::cpu(), true}});
    return network->state().front().tensor.to_values();
  };
  EXPECT_EQ(trained(1), trained(1));
  EXPECT_NE(trained(1), trained(2));
}

TEST_P(Fit, UsesFullBatchesAndEachSampleOnceAnEpoch) {
  // Sample i is 4^i, so each base-4 digit of the sum of an epoch counts one sample's uses.
  const Tensor samples = generate({7, 1}, [](const Index& at) {
                           return 1 << 2 * at[0];
                         }).to_tensor(DType::f64, device());
  nn::Linear layer(1);
  std::vector<int64_t> sums;
  const auto record = [&](const Progress& progress) {
    if (progress.ends_epoch) sums.push_back(std::llround(3 * progress.loss));
    return true;
  };
  const Progress last = fit(layer, {samples, samples},
                            [](const Tensor& y, const Tensor& t) { return sum(y * 0 + t); },
                            {.epochs = 8, .batch = 2, .callback = record});
  EXPECT_EQ(last.step, 24);
  ASSERT_EQ(sums.size(), 8);
  for (const int64_t total : sums) {
    EXPECT_EQ(total & 0xaaaa, 0);
    EXPECT_EQ(std::popcount(static_cast<uint64_t>(total)), 6);
  }
  EXPECT_GT(std::set(sums.begin(), sums.end()).size(), 1);
}

TEST_P(Fit, StopsWhenAskedAndWhenItDiverges) {
  nn::Linear layer(2);
  Dataset data = halves(4);
  EXPECT_EQ(fit(layer, data, plain_cross_entropy,
                {.steps = 99, .callback = [](const Progress&) { return false; }})
                .step,
            1);
  data.inputs = data.inputs * NAN;
  EXPECT_ERROR(fit(layer, data, plain_cross_entropy, {.steps = 99}), "training diverged");
}

RUN_ON_EACH_DEVICE(Fit);

}  // namespace
}  // namespace convoy::test
