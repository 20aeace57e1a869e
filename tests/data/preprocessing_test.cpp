#include "data/preprocessing.hpp"

#include <numeric>

#include "data/survey.hpp"
#include "support/testing.hpp"

namespace convoy::detail {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;

Tensor pixels(const Shape& shape, const std::vector<uint8_t>& values) {
  return Tensor::from_values(shape, values);
}

std::vector<int32_t> framed(const Preprocessing& preprocessing, const Tensor& picture,
                            const Tensor& alpha = {}) {
  return preprocessing.frame({picture, alpha}).to_values<int32_t>();
}

TEST(Frame, PadsStretchesOrCrops) {
  const Tensor wide = pixels({1, 1, 1, 3}, {30, 60, 90});
  EXPECT_THAT(framed({1, {3, 3}, Fit::pad}, wide), ElementsAre(0, 0, 0, 30, 60, 90, 0, 0, 0));
  EXPECT_THAT(framed({1, {2, 3}, Fit::stretch}, wide), ElementsAre(30, 60, 90, 30, 60, 90));
  EXPECT_THAT(framed({1, {1, 1}, Fit::crop}, wide), ElementsAre(60));
}

TEST(Frame, ShrinksWithoutAliasing) {
  std::vector<uint8_t> stripes(64);
  for (size_t i = 0; i < stripes.size(); i += 4) stripes[i] = 200;
  const std::vector<int32_t> shrunk =
      framed({1, {1, 4}, Fit::stretch}, pixels({1, 1, 1, 64}, stripes));
  EXPECT_EQ(shrunk[1], 50);
  EXPECT_EQ(shrunk[2], 50);
}

TEST(Frame, TurnsColourIntoGreyAndBack) {
  EXPECT_THAT(framed({1, {1, 1}}, pixels({1, 3, 1, 1}, {255, 0, 0})), ElementsAre(76));
  EXPECT_THAT(framed({3, {1, 1}}, pixels({1, 1, 1, 1}, {9})), ElementsAre(9, 9, 9));
}

TEST(Frame, KeepsSixteenBits) {
  const Tensor deep = Tensor::from_values<uint16_t>({1, 1, 2, 2}, {1000, 1002, 1004, 1006});
  EXPECT_THAT(framed({1, {1, 1}}, deep), ElementsAre(1003));
}

TEST(Frame, LaysTransparentPixelsOnWhiteUnlessThePictureKeepsItsSize) {
  const Tensor black = pixels({1, 1, 1, 3}, {0, 0, 0});
  const Tensor alpha = pixels({1, 1, 1, 3}, {0, 51, 255});
  EXPECT_THAT(framed({1, {1, 3}}, black, alpha), ElementsAre(255, 204, 0));
  EXPECT_THAT(framed({1, {8, 8}, std::nullopt}, black, alpha), ElementsAre(0, 0, 0));
}

TEST(Depth, WideningAndNarrowingLoseNothing) {
  std::vector<uint8_t> levels(256);
  std::iota(levels.begin(), levels.end(), 0);
  const Tensor ramp = pixels({1, 1, 1, 256}, levels);
  const std::vector<uint16_t> wide = with_depth(ramp, DType::u16).to_values<uint16_t>();
  for (const uint8_t level : levels) EXPECT_EQ(wide[level], level * 257);
  EXPECT_EQ(with_depth(with_depth(ramp, DType::f32), DType::u8).to_values<uint8_t>(), levels);
}

TEST(Normalization, ComesFromEachChannelOfTheData) {
  const Tensor pictures = pixels({1, 3, 1, 2}, {0, 255, 51, 51, 0, 102});
  Preprocessing preprocessing{3, {1, 2}};
  preprocessing.scaling = measure_scaling(preprocessing.sample_pixels({"array", pictures}));
  EXPECT_THAT(preprocessing.scaling.mean, testing::Pointwise(DoubleNear(1e-7), {0.5, 0.2, 0.2}));
  EXPECT_THAT(preprocessing.normalizer({})(pictures).to_values<double>(),
              testing::Pointwise(DoubleNear(1e-6), {-1, 1, 0, 0, -1, 1}));
}

TEST(PictureSummary, FindsTheRangeThatPicturesUse) {
  const auto of = [](DType depth, float brightest) {
    return PictureSummary({{{4, 4}, 1, depth, 0, brightest}});
  };
  EXPECT_EQ(of(DType::u8, 20).peak, 1);
  EXPECT_EQ(of(DType::u16, 4000).peak, 4095.0 / 65535);
  EXPECT_EQ(of(DType::u16, 20000).peak, 1);
  EXPECT_EQ(of(DType::f32, 1.1F).float_white, 1);
  EXPECT_EQ(of(DType::f32, 200.5).float_white, 255);
  EXPECT_EQ(of(DType::f32, 2).peak * of(DType::f32, 2).float_white, 2);
}

}  // namespace
}  // namespace convoy::detail
