#include <cmath>

#include "support/testing.hpp"

namespace convoy::test {
namespace {

class Muon : public OnEachDevice {};

/// The published iteration on one matrix, in float64.
Tensor step_along(const Tensor& direction) {
  Tensor x = flatten(direction.to(Device::cpu()).to(DType::f64));
  x = x / std::sqrt(sum_squares(x).item());
  for (int i = 0; i < 5; ++i) {
    const Tensor gram = matmul(x, transpose(x));
    x = 3.4445 * x - 4.775 * matmul(gram, x) + 2.0315 * matmul(gram, matmul(gram, x));
  }
  const double gain = 0.2 * std::sqrt(std::max(x.dim(0), x.dim(1)));
  return reshape(gain * x, direction.shape()).to(direction.dtype()).to(direction.device());
}

TEST_P(Muon, MovesEachMatrixAlongItsOrthogonalMomentum) {
  // Three of these are one shape as matrices, and one is tall.
  Tensors weights, first, second, expected;
  seed(0);
  for (const Shape& shape :
       std::vector<Shape>{{4, 3, 2, 2}, {9, 5}, {4, 12}, {4, 2, 6}, {6, 8, 3, 3}}) {
    const Tensor w = weights.emplace_back(randn(shape, DType::f64, device()));
    const Tensor g1 = first.emplace_back(randn(shape, DType::f64, device()));
    const Tensor g2 = second.emplace_back(randn(shape, DType::f64, device()));
    const Tensor halfway = 0.97 * w - 0.1 * step_along(g1);
    expected.push_back(0.97 * halfway - 0.1 * step_along(g2 + 0.6 * (g2 + 0.6 * g1)));
  }
  optim::Optimizer optimizer(weights,
                             optim::Muon{.rate = 0.1, .momentum = 0.6, .weight_decay = 0.3});
  optimizer.step(first);
  optimizer.step(second);
  for (size_t i = 0; i < weights.size(); ++i) EXPECT_CLOSE(weights[i], expected[i], 1e-9);
}

TEST_P(Muon, LeavesTheHeadVectorsAndDepthwiseFiltersToAdam) {
  nn::Sequential network(nn::Conv2d(4, 1), nn::Conv2d(4, 2, {.groups = 4}), nn::Linear(3));
  network(wavy({1, 2, 3, 3}));
  Tensors before, gradients;
  for (const auto& [name, tensor] : network.parameters()) {
    before.push_back(tensor.clone());
    gradients.push_back(wavy(tensor.shape()));
  }
  optim::Optimizer(network, optim::Muon{.rate = 0.1, .weight_decay = 0.5}).step(gradients);
  for (size_t i = 0; const auto& [name, tensor] : network.parameters()) {
    const Tensor step = i == 0 ? step_along(gradients[i]) : gradients[i] / abs(gradients[i]);
    EXPECT_CLOSE(tensor, before[i] * (tensor.rank() > 1 ? 0.95 : 1) - 0.1 * step, 1e-4) << name;
    ++i;
  }
}

TEST_P(Muon, KeepsWhatIsFrozenOrNotFiniteAndTakesAZeroGradient) {
  const Tensors weights{wavy({3, 4}), wavy({3, 4}), wavy({3, 4})};
  optim::Optimizer optimizer(weights, optim::Muon{});
  optimizer.configure(weights[0], {.frozen = true});
  const Tensor good = wavy({3, 4});
  EXPECT_EQ(optimizer.step({good, good, good * NAN}).item(), 0);
  EXPECT_EQ(optimizer.step({good * NAN, good * 0, good}).item(), 1);
  EXPECT_CLOSE(weights[0], good, 0);
  EXPECT_CLOSE(weights[1], good, 0);
  EXPECT_CLOSE(weights[2], good - 0.01 * step_along(good), 1e-5);
  EXPECT_EQ(max_abs(optimizer.history().moments[0][0]).item(), 0);
}

RUN_ON_EACH_DEVICE(Muon);

}  // namespace
}  // namespace convoy::test
