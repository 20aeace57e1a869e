#include "tasks/critic.hpp"

#include "data/principal_components.hpp"
#include "graph/trace.hpp"
#include "model/code_distribution.hpp"
#include "support/testing.hpp"

namespace convoy::test {
namespace {

using namespace detail;

using Critics = OnEachDevice;

TEST_P(Critics, EachLayerButTheLastStretchesByAtMostOne) {
  seed(0);
  const auto layers =
      parse_recipe(R"(critic.layers = [{type = "conv2d", channels = 5, kernel = 3, bias = false},
      {type = "conv2d", kernel = 1, bias = false}])",
                   "")
          .critic;
  Critic critic(layers, {DType::f32, {1, 2, 3, 3}}, device());
  const Tensor first = critic.parameters()[0].tensor, last = critic.parameters()[1].tensor;
  first.assign(first * 100);
  const Tensor x = randn({4, 2, 3, 3}, DType::f32, device());
  const auto score = compile([&](const Tensor& pictures) { return critic(pictures); });
  for (int step = 0; step < 200; ++step) score(x);

  // These rows have a mean of zero, and the covariance W^T W / 5.
  const Tensor rows = flatten(first).to(Device::cpu());
  const double largest =
      std::sqrt(5 * principal_components(concat({rows, -rows}, 0)).front().variance);
  EXPECT_CLOSE(score(x), conv2d(conv2d(x, first / largest), last), 1e-4);
}

RUN_ON_EACH_DEVICE(Critics);

TEST(CodeDistribution, DrawsHaveTheCodesMeanAndCovarianceEvenIfThoseAreFew) {
  seed(0);
  constexpr int64_t length = 6;
  for (const int64_t count : {1, 4, 50}) {
    const Tensor codes =
        matmul(randn({count, length}, DType::f64), randn({length, length}, DType::f64)) + 3;
    const CodeDistribution fitted = CodeDistribution::of(codes.to_values<double>(), length);
    std::vector<float> drawn;
    for (int64_t k = 0; k < length; ++k)
      std::ranges::copy(fitted.code_for(slice(eye(length), 0, k, k + 1).to_values()),
                        std::back_inserter(drawn));
    const Tensor offsets =
        Tensor::from_values({length, length}, drawn).to(DType::f64) - mean_rows(codes);
    const Tensor centred = codes - mean_rows(codes);
    EXPECT_CLOSE(matmul(transpose(offsets), offsets),
                 matmul(transpose(centred), centred) / static_cast<double>(count), 1e-4);
  }
}

}  // namespace
}  // namespace convoy::test
