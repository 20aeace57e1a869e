#include "data/preprocessing.hpp"

#include "data/samples.hpp"
#include "support/testing.hpp"

namespace convoy::detail {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;

Tensor pixels(const Shape& shape, const std::vector<uint8_t>& values) {
  return Tensor::from_values(shape, values);
}

/// Framed, and back on a scale of 255.
std::vector<int> framed(const Preprocessing& preprocessing, const Tensor& picture) {
  std::vector<int> values;
  for (const uint16_t value : widen_pixels(preprocessing.frame(picture)).to_values<uint16_t>()) {
    values.push_back((value + 128) / 257);
  }
  return values;
}

TEST(Frame, PadsStretchesOrCrops) {
  const Tensor wide = pixels({1, 1, 1, 3}, {30, 60, 90});
  EXPECT_THAT(framed({1, 3, 3, Fit::pad}, wide), ElementsAre(0, 0, 0, 30, 60, 90, 0, 0, 0));
  EXPECT_THAT(framed({1, 2, 3, Fit::stretch}, wide), ElementsAre(30, 60, 90, 30, 60, 90));
  EXPECT_THAT(framed({1, 1, 1, Fit::crop}, wide), ElementsAre(60));
}

TEST(Frame, ShrinksWithoutAliasing) {
  std::vector<uint8_t> stripes(64);
  for (size_t i = 0; i < stripes.size(); i += 4) stripes[i] = 200;
  const std::vector<int> shrunk = framed({1, 1, 4, Fit::stretch}, pixels({1, 1, 1, 64}, stripes));
  EXPECT_EQ(shrunk[1], 50);
  EXPECT_EQ(shrunk[2], 50);
}

TEST(Frame, TurnsColourIntoGreyAndBack) {
  EXPECT_THAT(framed({1, 1, 1}, pixels({1, 3, 1, 1}, {255, 0, 0})), ElementsAre(76));
  EXPECT_THAT(framed({3, 1, 1}, pixels({1, 1, 1, 1}, {9})), ElementsAre(9, 9, 9));
}

TEST(Normalization, ComesFromEachChannelOfTheData) {
  const Tensor pictures = pixels({1, 3, 1, 2}, {0, 255, 51, 51, 0, 102});
  Preprocessing preprocessing{3, 1, 2};
  preprocessing.measure(pictures);
  EXPECT_THAT(preprocessing.mean, ElementsAre(0.5, DoubleNear(0.2, 1e-12), DoubleNear(0.2, 1e-12)));
  EXPECT_THAT(preprocessing.normalizer({})(pictures).to_values<double>(),
              testing::Pointwise(DoubleNear(1e-6), {-1, 1, 0, 0, -1, 1}));
}

TEST(HoldOut, IsStratifiedDisjointAndFixedByItsSeed) {
  Samples samples;
  std::vector<uint8_t> numbers;
  for (uint8_t i = 0; i < 101; ++i) {
    numbers.push_back(i);
    samples.labels.push_back(i == 100 ? 2 : (i % 5 == 0 ? 1 : 0));
  }
  samples.pictures = pixels({101, 1, 1, 1}, numbers);
  const HeldOut split = hold_out(samples, 0.1, 4);
  EXPECT_EQ(std::ranges::count(split.validation.labels, 0), 8);
  EXPECT_EQ(std::ranges::count(split.validation.labels, 1), 2);
  EXPECT_EQ(std::ranges::count(split.train.labels, 2), 1);

  const auto held = split.validation.pictures.to_values<uint8_t>();
  std::vector<uint8_t> all = split.train.pictures.to_values<uint8_t>();
  all.insert(all.end(), held.begin(), held.end());
  EXPECT_THAT(all, testing::UnorderedElementsAreArray(numbers));
  EXPECT_EQ(hold_out(samples, 0.1, 4).validation.pictures.to_values<uint8_t>(), held);
  EXPECT_NE(hold_out(samples, 0.1, 5).validation.pictures.to_values<uint8_t>(), held);
}

}  // namespace
}  // namespace convoy::detail
