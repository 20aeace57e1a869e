#include "support/testing.hpp"

namespace convoy::test {
namespace {

using testing::ElementsAre;

class TensorOn : public OnEachDevice {};

TEST_P(TensorOn, KeepsRowMajorOrderForItsUser) {
  const Tensor x = floats({1, 2, 1, 3}, {1, 2, 3, 4, 5, 6});
  EXPECT_THAT(x.to_values(), ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_THAT(x.to(Device::cpu()).to_values<int64_t>(), ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_THAT(sum(x, {3}).to_values(), ElementsAre(6, 15));
}

TEST_P(TensorOn, FillsEveryElement) {
  EXPECT_THAT(Tensor::full({7, 3}, 2.5, DType::f64, device()).to_values(),
              testing::AllOf(testing::SizeIs(21), testing::Each(2.5)));
}

TEST_P(TensorOn, SharesElementsWithCopiesButNotClones) {
  const Tensor x = floats({2}, {1, 2});
  const Tensors copy_and_clone{x, x.clone()};
  x.assign(floats({2}, {3, 4}));
  EXPECT_THAT(copy_and_clone[0].to_values(), ElementsAre(3, 4));
  EXPECT_THAT(copy_and_clone[1].to_values(), ElementsAre(1, 2));
}

TEST_P(TensorOn, ReportsALabelOutOfRangeOnce) {
  EXPECT_ERROR(softmax_cross_entropy(wavy({2, 3}), labels({0, 3})).item(),
               "a class label is out of range");
  EXPECT_GT(softmax_cross_entropy(wavy({2, 3}), labels({0, 2})).item(), 0);
}

RUN_ON_EACH_DEVICE(TensorOn);

TEST(Tensor, BorrowsStridedMemory) {
  std::vector<float> memory{0, 1, 2, 3, 4, 5, 6};
  const Tensor transposed = Tensor::borrow(memory.data() + 1, DType::f32, {3, 2}, {1, 3});
  EXPECT_THAT((transposed * 2).to_values(), ElementsAre(2, 8, 4, 10, 6, 12));
  memory[1] = -1;
  EXPECT_EQ(compile(relu)(transposed).to_values().front(), 0);
}

TEST(Tensor, RoundsToBfloat16ToEven) {
  const Tensor x = Tensor::from_values({3}, {257, 259, 1.00390625F});
  EXPECT_THAT(x.to(DType::bf16).to_values(), ElementsAre(256, 260, 1));
}

TEST(Tensor, RefusesWhatCannotBe) {
  EXPECT_ERROR(Tensor::from_values({2, 2}, {1, 2, 3}), "f32[2, 2] takes 4 values, not 3");
  EXPECT_ERROR(Tensor::full({-1}, 0), "negative");
  EXPECT_ERROR(Tensor::full({1 << 30, 1 << 30, 1 << 30}, 0), "too large");
  EXPECT_ERROR(Tensor::full({2}, 0).item(), "not a single value");
  EXPECT_ERROR(relu(Tensor()), "undefined");
  EXPECT_ERROR(relu(Tensor::full({2}, 0, DType::bf16)), "the CPU does not compute in bf16");
}

TEST(Tensor, ErrorsNameTheOperatorAndBothOperands) {
  const Tensor x = Tensor::full({2, 8, 8, 3}, 0);
  EXPECT_ERROR(x + Tensor::full({5}, 0), "add: f32[2, 8, 8, 3] and f32[5] do not broadcast");
  EXPECT_ERROR(x * x.to(DType::f64),
               "mul: f32[2, 8, 8, 3] and f64[2, 8, 8, 3] have different types");
  EXPECT_ERROR(
      conv2d(x, Tensor::full({4, 3, 3, 3}, 0)),
      "conv2d: input f32[2, 8, 8, 3] has 8 channels, but weight f32[4, 3, 3, 3] with groups=1 "
      "takes 3\nhint: the last axis would fit");
  EXPECT_ERROR(max_pool2d(x, 4), "max_pool2d: a 4x4 window does not fit the 8x3 pictures");
}

class TwoDevices : public testing::Test {
  void SetUp() override { require(Device::cuda()); }
};

TEST_F(TwoDevices, DoNotMix_cuda) {
  const Tensor x = Tensor::full({2}, 0);
  EXPECT_ERROR(x + x.to(Device::cuda()), "add: f32[2] is on cpu, but f32[2] is on cuda:0");
}

}  // namespace
}  // namespace convoy::test
