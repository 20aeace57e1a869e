#include "data/augment/augment.hpp"

#include "data/principal_components.hpp"
#include "data/targets/mask_format.hpp"
#include "graph/trace.hpp"
#include "support/testing.hpp"

namespace convoy::test {
namespace {

using namespace detail;

Tensor covariance_of(const Tensor& rows) {
  const Tensor centred = rows - mean_rows(rows);
  return matmul(transpose(centred), centred) / static_cast<double>(rows.dim(0));
}

TEST(Recolouring, GivesEachOrderAndItsNegativeAsOftenAndTargetsTheSame) {
  seed(0);
  const Tensor pixels =
      Tensor::full({6000, 3, 1, 1}, 1) * Tensor::from_values<float>({3, 1, 1}, {0, 0.125, 0.25});
  const Tensors both = compile([](const Tensor& x) {
    const Batch changed = recoloured({x, x}, 1);
    return Tensors{changed.inputs, changed.targets};
  })(pixels);
  EXPECT_TRUE(equal(both[0], both[1]));
  std::map<std::vector<float>, int> counts;
  const std::vector<float> levels = both[0].to_values();
  for (auto pixel = levels.begin(); pixel != levels.end(); pixel += 3) ++counts[{pixel, pixel + 3}];
  EXPECT_EQ(counts.size(), 12);
  for (const auto& [colour, count] : counts) EXPECT_NEAR(count, 500, 80);
}

TEST(Transposing, TurnsHalfOfTheSamplesWithTheirTargets) {
  const Tensor each = Tensor::full({2000, 1, 1, 1}, 1);
  const Tensors both = compile([](const Tensor& x, const Tensor& y) {
    const Batch changed = transposed_by_chance({x, y});
    return Tensors{changed.inputs, changed.targets};
  })(each * Tensor::from_values<float>({2, 2}, {1, 2, 3, 4}),
     each * Tensor::from_values<float>({2, 2}, {2, 4, 6, 8}));
  EXPECT_TRUE(equal(2 * both[0], both[1]));
  std::map<std::vector<float>, int> counts;
  const std::vector<float> levels = both[0].to_values();
  for (auto first = levels.begin(); first != levels.end(); first += 4) ++counts[{first, first + 4}];
  using testing::_, testing::ElementsAre, testing::Pair;
  EXPECT_THAT(counts,
              ElementsAre(Pair(ElementsAre(1, 2, 3, 4), _), Pair(ElementsAre(1, 3, 2, 4), _)));
  EXPECT_NEAR(counts.begin()->second, 1000, 100);
}

TEST(PrincipalComponents, AreOrthonormalAndRebuildTheCovariance) {
  constexpr int64_t size = 12;
  seed(0);
  // Five of the variances are zero.
  const Tensor rows = matmul(randn({200, 7}, DType::f64), randn({7, size}, DType::f64)) + 3;
  std::vector<double> directions, variances;
  for (const auto& [variance, direction] : principal_components(rows)) {
    variances.push_back(variance);
    directions.insert(directions.end(), direction.begin(), direction.end());
  }
  EXPECT_TRUE(std::ranges::is_sorted(variances, std::greater()));
  const Tensor basis = Tensor::from_values({size, size}, directions);
  EXPECT_CLOSE(matmul(basis, transpose(basis)), eye(size, DType::f64), 1e-12);
  EXPECT_CLOSE(matmul(transpose(basis), basis * Tensor::from_values({size, 1}, variances)),
               covariance_of(rows), 1e-8);
}

class Augment : public OnEachDevice {};

TEST_P(Augment, LightingAddsOneColourToEachPictureAlongTheAxes) {
  const Tensor axes = floats({2, 2}, {0.6F, 0.8F, -0.4F, 0.3F});
  seed(0);
  const Tensor lit = with_lighting(Tensor::full({20000, 2, 1, 3}, 0, DType::f32, device()), axes);
  EXPECT_CLOSE(amax(lit, {2, 3}), amin(lit, {2, 3}), 0);
  EXPECT_CLOSE(covariance_of(mean(lit, {2, 3})), matmul(transpose(axes), axes), 0.03);
}

TEST_P(Augment, MixupBlendsNeighboursByAShareOfTheBetaDistribution) {
  constexpr double alpha = 0.4;
  constexpr int draws = 2000;
  seed(0);
  const auto mix = compile([](const Tensor& x) {
    const Mixup mixup(alpha, x);
    return mixup.blend(x, mixup.swapped(x));
  });
  double mean = 0, variance = 0;
  for (int i = 0; i < draws; ++i) {
    const std::vector<float> y = mix(floats({5}, {1, 0, 0, 2, 7})).to_values();
    ASSERT_THAT(y, testing::Pointwise(testing::FloatNear(1e-6F),
                                      {y[0], 1 - y[0], 2 - 2 * y[0], 2 * y[0], 7.0F}));
    mean += y[0] / draws;
    variance += std::pow(y[0] - 0.5, 2) / draws;
  }
  EXPECT_NEAR(mean, 0.5, 0.03);
  EXPECT_NEAR(variance, 1 / (4 * (2 * alpha + 1)), 0.008);
}

TEST_P(Augment, AMaskStaysOnItsPictureAndIsIgnoredBeyondIt) {
  const Tensor masks = generate({16, 1, 32, 48}, [](const Index& at) {
                         return (at[2] < 16 ? 0.0 : 2.0) + (at[3] < 24 ? 0 : 1);
                       }).to_tensor(DType::u8, device());
  seed(0);
  const Tensors moved = run_traced([&] {
    const auto [x, y] =
        augmented({masks.to(DType::f32), masks}, {.flip = true, .rotate = 180, .zoom = {0.5, 2}},
                  PixelMotion(PixelMotion::Kind::masks), 0);
    return Tensors{x, y.to(DType::f32)};
  });
  const std::vector<float> levels = moved[0].to_values(), labels = moved[1].to_values();
  std::map<std::string, size_t> counts;
  for (size_t i = 0; i < labels.size(); ++i) {
    const bool is_same = std::abs(levels[i] - labels[i]) < 1e-5;
    ++counts[labels[i] == MaskFormat::ignored_class ? "outside" : is_same ? "same" : "blended"];
  }
  EXPECT_GT(counts["outside"], labels.size() / 10);
  EXPECT_GT(counts["same"], 12 * counts["blended"]);
  EXPECT_FALSE(equal(moved[1], masks));
}

RUN_ON_EACH_DEVICE(Augment);

}  // namespace
}  // namespace convoy::test
