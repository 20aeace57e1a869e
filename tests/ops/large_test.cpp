// A tensor of more than 2^31 elements, which takes about 30 GB of a GPU's memory with its
// gradients.
#include "support/testing.hpp"

namespace convoy::test {
namespace {

class LargeTensor : public testing::Test {
  void SetUp() override { require(Device::cuda()); }
};

/// Every sample is the same, so the last, which lies beyond 2^31, must come out as one alone does.
TEST_F(LargeTensor, GoesThroughElementwiseBatchNormAndPooling_cuda) {
  const Device gpu = Device::cuda();
  seed(1);
  const Tensor sample = randn({1, 64, 512, 512}, DType::bf16, gpu);
  const auto last_sample = [&](int64_t batch,
                               const std::function<Tensor(const Tensor&)>& function) {
    return compile([&] {
      const Tensor x = sample + Tensor::full({batch, 1, 1, 1}, 0, DType::bf16, gpu);
      const Tensor y = function(x);
      const Tensor dx = grad(sum(y * detach(y)), {x}).front();
      return Tensors{slice(y, 0, -1).to(DType::f32), slice(dx, 0, -1).to(DType::f32)};
    })();
  };
  nn::BatchNorm norm;
  const std::vector<std::function<Tensor(const Tensor&)>> functions{
      [](const Tensor& x) { return silu(x); }, [&](const Tensor& x) { return relu(norm(x)); },
      [](const Tensor& x) { return max_pool2d(x, 2); },
      [](const Tensor& x) { return max_pool2d(x, 3, {.stride = 2, .padding = 1}); }};
  constexpr int64_t batch = 130;
  static_assert((batch - 1) * 64 * 512 * 512 > int64_t{1} << 31);
  for (const auto& function : functions) {
    const Tensors expected = last_sample(1, function);
    const Tensors actual = last_sample(batch, function);
    for (size_t i = 0; i < expected.size(); ++i) {
      EXPECT_GT(max_abs(expected[i]).item(), 0.5);
      EXPECT_TRUE(allclose(actual[i], expected[i], 0.01, 0.01));
    }
  }
}

}  // namespace
}  // namespace convoy::test
