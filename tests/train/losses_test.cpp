#include "tasks/losses.hpp"

#include "support/testing.hpp"

namespace convoy::test {
namespace {

TEST(DiceLoss, IsOfThePixelsThatCount) {
  // The first three pixels have the probabilities 3/4, 1/2 and 1/4 for class 1.
  const float odds = std::log(3.0F);
  const Tensor logits = Tensor::from_values<float>({1, 2, 1, 4}, {0, 0, 0, 9, odds, 0, -odds, -9});
  const Tensor masks =
      Tensor::from_values<float>({1, 1, 1, 4}, {1, 0, 0, detail::MaskFormat::ignored_class});
  const double of_class_0 = (2 * 1.25 + 1) / (1.5 + 2 + 1),
               of_class_1 = (2 * 0.75 + 1) / (1.5 + 1 + 1);
  EXPECT_NEAR(detail::dice_loss(logits, masks.to(DType::u8)).item(),
              1 - (of_class_0 + of_class_1) / 2, 1e-6);
}

}  // namespace
}  // namespace convoy::test
