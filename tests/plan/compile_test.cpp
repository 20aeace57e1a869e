#include <future>

#include "support/testing.hpp"

namespace convoy::test {
namespace {

using testing::ElementsAre;

class Compile : public OnEachDevice {};

TEST_P(Compile, TracesOnceForEachShapeAndRereadsWhatItCaptured) {
  const Tensor scale = floats({1}, {2});
  int traces = 0;
  const auto scaled = compile([&](const Tensor& x) {
    ++traces;
    return x * scale;
  });
  const Tensor first = scaled(floats({2}, {1, 2}));
  scale.assign(floats({1}, {3}));
  EXPECT_THAT(scaled(floats({2}, {5, 6})).to_values(), ElementsAre(15, 18));
  EXPECT_THAT(first.to_values(), ElementsAre(2, 4));
  EXPECT_EQ(traces, 1);
  EXPECT_THAT(scaled(floats({1}, {7})).to_values(), ElementsAre(21));
  EXPECT_EQ(traces, 2);
}

TEST_P(Compile, FusesNothingAcrossAWriteToItsWeights) {
  const Tensor weight = floats({1, 1}, {2});
  const Tensor bias = floats({1}, {3});
  const auto step = compile([&](const Tensor& x) {
    const Tensor y = linear(x, weight, bias);
    weight.assign(weight * 10);
    bias.assign(bias * 10);
    return relu(y);
  });
  EXPECT_EQ(step(floats({1, 1}, {1})).item(), 5);
  EXPECT_EQ(step(floats({1, 1}, {1})).item(), 50);
}

TEST_P(Compile, ReturnsArgumentsAndRepeatsAsTensorsOfTheirOwn) {
  const Tensor x = floats({1, 2}, {1, -2});
  const Tensors results = compile([](const Tensor& in) {
    const Tensor y = relu(in);
    return Tensors{in, y, reshape(y, {2})};
  })(x);
  results[0].assign(floats({1, 2}, {0, 0}));
  results[1].assign(floats({1, 2}, {9, 9}));
  EXPECT_THAT(x.to_values(), ElementsAre(1, -2));
  EXPECT_THAT(results[2].to_values(), ElementsAre(1, 0));
}

TEST_P(Compile, CommitsAssignmentsTogether) {
  const Tensor a = floats({1}, {1});
  const Tensor b = floats({1}, {2});
  const auto fibonacci = compile([&] {
    const Tensor next = a + b;
    a.assign(b);
    b.assign(next);
  });
  for (int i = 0; i < 3; ++i) fibonacci();
  EXPECT_EQ(a.item(), 5);
  EXPECT_EQ(b.item(), 8);
}

TEST_P(Compile, KeepsAValueFromBeforeAWrite) {
  const Tensor a = floats({1}, {1});
  const Tensor b = floats({1}, {2});
  const Tensor old = compile([&] {
    const Tensor before = detach(a);
    a.assign(reshape(b, {1}));
    b.assign(before);
    return before;
  })();
  EXPECT_THAT((std::vector{a.item(), b.item(), old.item()}), ElementsAre(2, 1, 1));
}

TEST_P(Compile, GivesEachThreadOneMaskBothWays) {
  const Tensor x = Tensor::full({20'000}, 1, DType::f32, device());
  const auto gap = compile([&] {
    const Tensor y = dropout(x, 0.5, true);
    return max_abs(y - grad(sum(y), {x}).front());
  });
  const auto largest_gap = [&] {
    double largest = 0;
    for (int i = 0; i < 40; ++i) largest = std::max(largest, gap().item());
    return largest;
  };
  std::future<double> other = std::async(std::launch::async, largest_gap);
  EXPECT_EQ(largest_gap(), 0);
  EXPECT_EQ(other.get(), 0);
}

TEST_P(Compile, ServesManyThreads) {
  nn::Sequential network(nn::Conv2d(8, 3), relu, nn::Linear(4));
  const auto forward = compile([&](const Tensor& x) { return network(x); });
  const Tensor x = wavy({2, 3, 8, 8});
  const std::vector<float> expected = forward(x).to_values();
  std::vector<std::future<bool>> callers(4);
  for (auto& caller : callers) {
    caller = std::async(std::launch::async, [&] {
      bool same = true;
      for (int i = 0; i < 20; ++i) same &= forward(x).to_values() == expected;
      return same;
    });
  }
  for (auto& caller : callers) EXPECT_TRUE(caller.get());
}

TEST_P(Compile, GradWorksOutsideItToo) {
  const Tensor x = floats({2}, {1, 2});
  const Tensor unused = floats({1}, {1});
  const Tensors gradients = grad([&] { return sum(x * x); }, {x, unused});
  EXPECT_THAT(gradients[0].to_values(), ElementsAre(2, 4));
  EXPECT_THAT(gradients[1].to_values(), ElementsAre(0));
}

RUN_ON_EACH_DEVICE(Compile);

TEST(CompileErrors, ExplainThemselves) {
  const Tensor x = Tensor::full({2}, 1);
  EXPECT_ERROR(compile([](const Tensor& in) { return in * sum(in).item(); })(x),
               "return it instead");
  EXPECT_ERROR(grad(sum(x), {x}), "pass grad a function");
  EXPECT_ERROR(grad([&] { return x * 2; }, {x}), "one floating-point number");

  optim::Optimizer optimizer({x}, optim::Sgd{});
  const auto reuses_a_loss = [&] {
    const Tensor loss = sum(x * x);
    optimizer.minimize(loss);
    return grad(sum(x), {x}).front() * loss;
  };
  EXPECT_NO_THROW(compile(reuses_a_loss)());
  const auto outdates_a_loss = [&] {
    const Tensor loss = sum(x);
    x.assign(x * 2);
    return grad(loss, {x});
  };
  EXPECT_ERROR(compile(outdates_a_loss)(), "before an update or an assignment overwrote it");
  EXPECT_ERROR(compile([&](const Tensor& in) { return grad(sum(in), {x}); })(x),
               "depends on none of the inputs");
  const Tensor other = Tensor::full({2}, 1);
  const auto needs_old_weights = [&] {
    const Tensor loss = sum(x * other);
    optimizer.minimize(loss);
    return grad(loss, {other});
  };
  EXPECT_ERROR(compile(needs_old_weights)(), "before an update overwrote it");
}

}  // namespace
}  // namespace convoy::test
