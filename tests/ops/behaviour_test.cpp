// What a comparison with a reference cannot show: distributions, answers on the host, and refusals.
#include <set>

#include "ops/cases/references.hpp"
#include "support/testing.hpp"

namespace convoy::test {
namespace {

using testing::ElementsAre;
using testing::FloatNear;

class Operators : public OnEachDevice {
 protected:
  static Tensor ones(const Shape& shape) { return Tensor::full(shape, 1, DType::f32, device()); }
  static double deviation_of(const Tensor& x) {
    return std::sqrt(reference::variance(x.to_values<double>()));
  }
};

TEST_P(Operators, RandnIsOneContinuingNormalStream) {
  seed(5);
  const Tensor first = randn({100'000}, DType::f32, device());
  EXPECT_NEAR(mean(first).item(), 0, 0.015);
  EXPECT_NEAR(deviation_of(first), 1, 0.01);
  EXPECT_NEAR(mean(square(square(first))).item(), 3, 0.15);
  EXPECT_FALSE(equal(first, randn({100'000}, DType::f32, device())));
  seed(5);
  EXPECT_CLOSE(randn({100'000}), first, 1e-5);

  const auto draw =
      compile([] { return randn({4}, DType::f32, device()) - randn({4}, DType::f32, device()); });
  const Tensor difference = draw();
  EXPECT_GT(amin(abs(difference)).item(), 0);
  EXPECT_FALSE(equal(difference, draw()));
}

TEST_P(Operators, DropoutHasItsRateItsScaleAndOneMaskBothWays) {
  seed(1);
  const Tensor x = ones({50, 20, 10, 10});
  EXPECT_NEAR(mean(dropout_mask(x, 0.75)).item(), 1, 0.02);
  const Tensors both = compile([&] {
    const Tensor y = dropout(x, 0.75, true);
    return Tensors{y, grad(sum(y), {x}).front()};
  })();
  EXPECT_THAT(both[0].to_values(), testing::Each(testing::AnyOf(0, 4)));
  EXPECT_NEAR(mean(both[0]).item(), 1, 0.02);
  EXPECT_TRUE(equal(both[0], both[1]));
}

TEST_P(Operators, RandomCropsAndBatchesReachEveryPlace) {
  seed(2);
  const Tensor x = floats({1, 1, 2, 3}, {0, 1, 2, 3, 4, 5});
  const auto corner = compile([&] { return random_crop2d(x, 1, true); });
  std::set<double> seen;
  for (int i = 0; i < 80; ++i) seen.insert(corner().item());
  EXPECT_THAT(seen, ElementsAre(0, 1, 2, 3, 4, 5));

  const Batch batch = sample_batch(reshape(x, {6, 1}), labels({0, 1, 2, 3, 4, 5}), 6000);
  EXPECT_TRUE(equal(reshape(batch.inputs, {-1}), batch.targets));
  for (const int64_t row : {0, 5})
    EXPECT_NEAR(std::ranges::count(batch.targets.to_values<int64_t>(), row), 1000, 120);
}

TEST_P(Operators, NoiseChannelsComeInThreeKinds) {
  seed(3);
  const Tensor x = ones({40, 1, 16, 16});
  EXPECT_NEAR(deviation_of(last_channels(noise_channels(x, 3, {.deviation = 2}), 3)), 2, 0.04);

  const Tensor whole = last_channels(noise_channels(x, 30, {.whole_picture = true}), 30);
  EXPECT_TRUE(equal(amax(whole, {2, 3}), amin(whole, {2, 3})));
  EXPECT_NEAR(deviation_of(whole), 1, 0.08);

  const Tensor rounds = floats({}, {3 * 65536});
  EXPECT_NEAR(deviation_of(last_channels(fading_noise_channels(x, 3, rounds, false), 3)), 0.25,
              0.005);
  fading_noise_channels(x, 3, rounds, true);
  EXPECT_EQ(rounds.item(), 3 * 65536 + 1);
}

TEST_P(Operators, LabHasItsKnownRedAndUndoesItself) {
  EXPECT_THAT(
      rgb_to_lab(floats({1, 3}, {1, 0, 0})).to_values(),
      ElementsAre(FloatNear(0.5324, 1e-4), FloatNear(0.8009, 1e-4), FloatNear(0.6720, 1e-4)));
  const Tensor rgb = abs(wavy({2, 3, 9, 9}, DType::f64));
  EXPECT_CLOSE(lab_to_rgb(rgb_to_lab(rgb)), rgb, 1e-12);
}

TEST_P(Operators, EveryActivationPassesNaNOn) {
  const Tensor nan = floats({1, 1}, {NAN});
  for (const auto activation : {relu, gelu, silu, sigmoid, convoy::tanh, hardsigmoid, hardswish,
                                softplus, convoy::abs, clamp01, normal_cdf, normal_quantile}) {
    EXPECT_TRUE(std::isnan(activation(nan).item()));
  }
  for (const Tensor& y : {leaky_relu(nan), elu(nan), prelu(nan, ones({1})), maxout(nan, 1),
                          softmax(nan), global_max_pool2d(reshape(nan, {1, 1, 1, 1}))}) {
    EXPECT_TRUE(std::isnan(y.item()));
  }
  const auto of_maxout = compile([](const Tensor& x) { return grad(sum(maxout(x, 1)), {x})[0]; });
  EXPECT_TRUE(summary(of_maxout(floats({1, 2}, {NAN, 1}))).has_nan);
}

TEST_P(Operators, DivideExactlyAndScoreNothingAsZero) {
  EXPECT_THAT((floats({2}, {41, 82}) / 41).to_values(), ElementsAre(1, 2));
  const Tensor none = ones({0, 3});
  for (const auto loss :
       {mean_squared_error, mean_absolute_error, half_squared_error, bce_with_logits}) {
    EXPECT_EQ(loss(none, none).item(), 0);
  }
  EXPECT_EQ(softmax_cross_entropy(none, none).item(), 0);
}

TEST_P(Operators, AnswerQuestions) {
  const Tensor scores = floats({3, 2}, {-2, -1, -1, -1, -1, -3});
  EXPECT_EQ(get(scores, {2, 1}), -3);
  EXPECT_EQ(count_correct(scores, labels({1, 0, 1})), 2);
  EXPECT_DOUBLE_EQ(accuracy(scores, labels({1, 0, 1})), 2.0 / 3);

  EXPECT_TRUE(equal(scores, scores.clone()));
  EXPECT_FALSE(equal(scores, set(scores, {2, 0}, 0)));
  EXPECT_FALSE(equal(scores, transpose(scores)));
  EXPECT_TRUE(equal(ones({0}), ones({0})));
  EXPECT_TRUE(allclose(scores * 1.1, scores, 0.15));
  EXPECT_FALSE(allclose(scores * 1.2, scores, 0.15));
  EXPECT_FALSE(allclose(-scores, scores, 0.15));
  EXPECT_FALSE(allclose(scores * NAN, scores * NAN));
  EXPECT_FALSE(allclose(scores, scores * INFINITY));

  EXPECT_THAT(summary(floats({2}, {-4e12F, -2e12F})),
              testing::FieldsAre(-2e12F, -4e12F, testing::DoubleNear(-3e12, 1e6), false, false));
  EXPECT_TRUE(summary(floats({2}, {1, NAN})).has_nan);
  EXPECT_TRUE(summary(floats({2}, {-INFINITY, NAN})).has_infinity);
}

TEST_P(Operators, ReportAnIndexOutOfRange) {
  const Tensor values = ones({1, 1, 1, 1});
  EXPECT_ERROR(
      max_unpool2d(values, reshape(labels({4}), {1, 1, 1, 1}), ones({1, 1, 2, 2})).to_values(),
      "an index is out of range");
  EXPECT_ERROR(get(values, {0, 0, 0, 1}), "get: f32[1, 1, 1, 1] has no element [0, 0, 0, 1]");
}

RUN_ON_EACH_DEVICE(Operators);

/// Each of these takes x, f32[2, 3, 4, 4], and another operand.
std::vector<std::pair<std::string, std::function<Tensor(const Tensor&, const Tensor&)>>>
operators_of_two() {
  using T = const Tensor&;
  return {{"add", std::plus{}},
          {"linear", [](T x, T y) { return linear(x, y); }},
          {"conv2d", [](T x, T y) { return conv2d(x, y); }},
          {"conv_transpose2d", [](T x, T y) { return conv_transpose2d(x, y); }},
          {"locally_connected",
           [](T x, T y) { return locally_connected(x, reshape(y, {1, 1, 1, 5, 5, 25})); }},
          {"concat", [](T x, T y) { return concat({x, y}); }},
          {"position_bias", position_bias},
          {"position_affine", [](T x, T y) { return position_affine(x, y, y); }},
          {"prelu", prelu},
          {"group_norm", [](T x, T y) { return group_norm(x, 1, y); }},
          {"layer_norm", [](T x, T y) { return layer_norm(x, 1, y); }},
          {"batch_norm", [](T x, T y) { return batch_norm(x, y, y, y, y, true); }},
          {"lerp_channels", [](T x, T y) { return lerp_channels(x, x, y, 0.5, {0, 0, 1}); }},
          {"max_unpool2d", [](T x, T y) { return max_unpool2d(x, y, x); }},
          {"softmax_cross_entropy", [](T x, T y) { return softmax_cross_entropy(x, y); }},
          {"bce_with_logits", bce_with_logits},
          {"half_squared_error", half_squared_error}};
}

TEST(Mismatches, NameTheOperatorAndBothOperands) {
  const Tensor x = Tensor::full({2, 3, 4, 4}, 1);
  for (const auto& entry : operators_of_two()) {
    const auto attempt = [&] { return entry.second(x, Tensor::full({5, 5, 5, 5}, 1)); };
    EXPECT_THAT(attempt, testing::ThrowsMessage<ShapeError>(testing::AllOf(
                             testing::StartsWith(entry.first + ": "),
                             testing::HasSubstr("f32[2, 3, 4, 4]"), testing::HasSubstr(", 5, 5"))));
  }
  EXPECT_ERROR(mean_squared_error(x, x.to(DType::f64)),
               "mean_squared_error: f32[2, 3, 4, 4] on cpu does not match f64[2, 3, 4, 4]");
  EXPECT_ERROR(conv2d(x, x.to(DType::f64)),
               "conv2d: f32[2, 3, 4, 4] and f64[2, 3, 4, 4] have different types");
  EXPECT_ERROR(cross_entropy(x, x.to(DType::i64)), "hint: softmax_cross_entropy");
}

TEST(Mismatches, OfAnOperandAndAnOptionAreRefused) {
  const Tensor x = Tensor::full({2, 3, 4, 4}, 1);
  EXPECT_ERROR(slice(x, 1, 2, 5), "slice: axis 1 of f32[2, 3, 4, 4] has no range from 2 to 5");
  EXPECT_ERROR(permute(x, {0, 1, 1, 2}), "does not name each axis");
  EXPECT_ERROR(trim2d(x, 2), "trim2d");
  EXPECT_ERROR(crop2d(x, 2, 3), "crop2d");
  EXPECT_ERROR(pixel_shuffle(x, 2, ChannelOrder::crd), "do not form 2x2 blocks");
  EXPECT_ERROR(pixel_unshuffle(x, 3, ChannelOrder::dcr), "do not tile");
  EXPECT_ERROR(maxout(x, 4), "maxout");
  EXPECT_ERROR(channel_diff(x), "even number");
  EXPECT_ERROR(local_response_norm(x, {.size = 4}), "odd");
  EXPECT_ERROR(local_response_norm(x, {.partitions = 2}), "2 equal partitions");
  EXPECT_ERROR(softmax(x, 4), "softmax: f32[2, 3, 4, 4] has no axis 4");
  EXPECT_ERROR(batch_norm(x, {}, {}, {}, {}, true), "batch_norm: an operand is undefined");
  EXPECT_ERROR(softmax_cross_entropy(x, x, {.label_smoothing = 7}), "from 0 to 1");
  EXPECT_ERROR(softmax_cross_entropy(x, sum(x, {1})), "must be i64");
  EXPECT_ERROR(dropout(x, 1, true), "below 1");
  EXPECT_ERROR(rescale(x, 0.1), "cannot be resized");
}

}  // namespace
}  // namespace convoy::test
