// Views and pointwise programs, against operators that run one at a time.
#include "plan/fused.hpp"

namespace convoy::test {
namespace {

/// A function of tensors, drawn step by step.
class DrawnFunction {
 public:
  DrawnFunction(uint32_t seed, int64_t most_elements) : random_(seed) {
    constexpr std::array<int64_t, 10> sizes{1, 2, 3, 4, 6, 8, 16, 35, 96, 264};
    Shape shape(between(2, 5), 1);
    for (int draw = 0; draw < 12; ++draw) {
      Shape grown = shape;
      grown[between(0, std::ssize(shape) - 1)] = sizes.at(between(0, sizes.size() - 1));
      if (TensorType(DType::f32, grown).size() <= most_elements) shape = grown;
    }
    add_input(shape);
    for (int64_t left = between(3, 12); left > 0; --left) draw_step();
    results_ = {steps_.size() - 1, static_cast<size_t>(between(0, std::ssize(steps_) - 1))};
    for (const size_t result : results_) weights_.push_back(add_input(shapes_[result]));
  }

  /// Two results, and last a number that depends on both.
  Tensors operator()(const Tensors& given) const {
    Tensors values;
    for (const Step& step : steps_) values.push_back(step(values, given));
    const Tensor &a = values[results_[0]], &b = values[results_[1]];
    return {a, b, mean(a * values[weights_[0]]) + mean(b * values[weights_[1]])};
  }

  Tensors inputs;

 private:
  using Step = std::function<Tensor(const Tensors& values, const Tensors& given)>;

  int64_t between(int64_t least, int64_t most) {
    return least + static_cast<int64_t>(random_() % (most - least + 1));
  }

  size_t add(const Step& step) {
    values_.push_back(step(values_, inputs));
    shapes_.push_back(values_.back().shape());
    steps_.push_back(step);
    return steps_.size() - 1;
  }

  size_t add_input(const Shape& shape) {
    inputs.push_back(sample_of(shape, random_));
    return add(
        [place = inputs.size() - 1](const Tensors&, const Tensors& given) { return given[place]; });
  }

  void apply(size_t x, const std::function<Tensor(const Tensor&)>& function) {
    add([=](const Tensors& values, const Tensors&) { return function(values[x]); });
  }

  void combine(size_t a, size_t b) {
    add([=, kind = between(0, 3)](const Tensors& values, const Tensors&) {
      if (kind < 2) return kind == 0 ? values[a] + values[b] : values[b] - values[a];
      return kind == 2 ? values[a] * tanh(values[b]) : values[a] / (square(values[b]) + 1);
    });
  }

  void draw_step() {
    const size_t x = steps_.size() - 1;
    Shape shape = shapes_[x];
    const auto rank = std::ssize(shape);
    Axes axes;
    for (int64_t axis = 0; axis < rank; ++axis) {
      if (between(0, 1) == 1) axes.push_back(axis);
    }
    switch (between(0, 7)) {
      case 0: {
        const std::array<std::function<Tensor(const Tensor&)>, 5> functions{
            silu, gelu, sigmoid, softplus, [](const Tensor& y) { return y * 0.5 + 0.25; }};
        return apply(x, functions.at(between(0, functions.size() - 1)));
      }
      case 1:
        for (const int64_t axis : axes) shape[axis] = 1;
        while (shape.size() > 1 && shape[0] == 1 && between(0, 1) == 1) shape.erase(shape.begin());
        return combine(x, add_input(shape));
      case 2: return combine(x, std::ranges::find(shapes_, shape) - shapes_.begin());
      case 3:
        apply(x, [=](const Tensor& y) { return mean(y, axes, true); });
        if (between(0, 1) == 1) apply(x + 1, sigmoid);
        return combine(x, steps_.size() - 1);
      case 4:
        axes.resize(rank);
        std::iota(axes.begin(), axes.end(), 0);
        std::swap(axes[between(0, rank - 1)], axes[between(0, rank - 1)]);
        std::rotate(axes.begin() + 1, axes.begin() + between(1, rank), axes.end());
        return apply(x, [=](const Tensor& y) { return permute(y, axes); });
      case 5: {
        // A factor moves from one axis to another, which may be new.
        if (rank < 5 && between(0, 1) == 1) shape.insert(shape.begin() + between(0, rank), 1);
        int64_t& from = shape[between(0, std::ssize(shape) - 1)];
        const int64_t factor = std::gcd(from, std::array<int64_t, 4>{2, 3, 8, 0}.at(between(0, 3)));
        from /= factor;
        shape[between(0, std::ssize(shape) - 1)] *= factor;
        if (shape.size() > 2 && between(0, 1) == 1) std::erase(shape, 1);
        shape.resize(std::max<size_t>(shape.size(), 2), 1);
        return apply(x, [=](const Tensor& y) { return reshape(y, shape); });
      }
      case 6: return apply(x, [](const Tensor& y) { return layer_norm(y, -1, {}, {}, 0.1); });
      default:
        if (rank > 2)
          apply(x, [axis = between(0, rank - 1)](const Tensor& y) { return mean(y, {axis}); });
    }
  }

  std::mt19937 random_;
  std::vector<Step> steps_;
  Tensors values_;
  std::vector<Shape> shapes_;
  std::vector<size_t> results_, weights_;
};

class Fused : public AgainstUnfused {};

TEST_P(Fused, DrawnGraphsAgreeWithUnfusedOnes) {
  const uint32_t seeds = device() == Device::cpu() ? 400 : 30;
  for (uint32_t seed = 0; seed < seeds && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    const DrawnFunction function(seed, seed % 25 == 0 ? 300'000 : 4000);
    expect_as_unfused(std::cref(function), function.inputs);
  }
  EXPECT_GT(programs_, 2 * seeds);
}

// Unfused plans have views too, so those are held against operators that run at once.
TEST(Views, ChangeNoValueAndNoGradient) {
  for (uint32_t seed = 0; seed < 200 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    const DrawnFunction function(seed, 500);
    const Tensors at_once = function(function.inputs);
    const auto with_gradient = [&](const Tensors& given) {
      Tensors results = function(given);
      results.push_back(grad(results.back(), {given[0]})[0]);
      return results;
    };
    const Tensors planned =
        Program(trace_function(with_gradient, function.inputs), {}).run(function.inputs);
    for (size_t i = 0; i < at_once.size(); ++i) EXPECT_CLOSE(planned[i], at_once[i], 1e-10);

    std::mt19937 random(seed);
    const Tensor direction = sample_of(function.inputs[0].shape(), random);
    const auto moved_by = [&](double step) {
      Tensors inputs = function.inputs;
      inputs[0] = inputs[0] + direction * step;
      return function(inputs).back().item();
    };
    EXPECT_NEAR(sum(planned.back() * direction).item(), (moved_by(1e-5) - moved_by(-1e-5)) / 2e-5,
                1e-6);
  }
}

TEST_P(Fused, AGateOverANormalizedActivationStoresLittle) {
  for (const Shape& shape : {Shape{4, 24, 9, 7}, Shape{8, 72, 46, 46}, Shape{4, 58, 36, 36}}) {
    const int64_t channels = shape[1];
    const auto block = [&](const Tensors& x) {
      const Tensor y = conv2d(x[0], x[1] * 0.3, {}, {.padding = 1, .groups = channels});
      const auto running = [&] { return Tensor::full({channels}, 1, y.dtype(), y.device()); };
      const Tensor z = silu(batch_norm(y, x[2], x[3], running(), running(), true));
      return conv2d(z * sigmoid(conv2d(global_avg_pool2d(z), x[4] * 0.1)), x[5]);
    };
    const Graph graph = expect_block(block, {shape,
                                             {channels, 1, 3, 3},
                                             {channels},
                                             {channels},
                                             {channels, channels, 1, 1},
                                             {8, channels, 1, 1}});
    // The gated activation and the norm's gradient, and on a CPU also what has exponentials in it.
    EXPECT_EQ(count_written(graph, TensorType(DType::f32, shape).size()),
              device() == Device::cpu() ? 4 : 2)
        << to_string(graph);
  }
}

TEST_P(Fused, AResidualBlockEndsInProgramsThatKeepOnlyItsSigns) {
  const auto block = [](const Tensors& x) {
    const auto layer = [&](const Tensor& input, size_t filters) {
      return batch_normalized(conv2d(input, x[filters]), x[2], x[3]);
    };
    const Tensor first = relu(layer(x[0], 1) + layer(x[0], 4));
    const Tensor second = relu(layer(first, 5) + first);
    return conv2d(second, x[4]);
  };
  const Shape filters{24, 24, 1, 1};
  const Graph graph = expect_block(block, {{9, 24, 15, 17}, filters, {24}, {24}, filters, filters});
  if (device() == Device::cpu()) return;
  const auto takes_signs = [](const Node& node) {
    const std::optional<Pointwise> program = Product::of(node.op).program;
    return program && program->has_signs();
  };
  EXPECT_EQ(std::ranges::count_if(graph.nodes(), takes_signs), 2) << to_string(graph);
}

TEST_P(Fused, ASumBesideANarrowedCopyTakesTheValuesThatItWasAskedFor) {
  if (device() == Device::cpu()) GTEST_SKIP() << "the CPU has no bfloat16";
  const Tensors results = compile([](const Tensor& x) {
    const Tensor wide = x + 1, narrow = wide.to(DType::bf16);
    return Tensors{narrow, mean(wide, {0}), mean(narrow, {0})};
  })(Tensor::full({4096, 8}, 0.003, DType::f32, device()));
  EXPECT_THAT(results[1].to_values(), testing::Each(testing::FloatNear(1.003F, 1e-4F)));
  EXPECT_THAT(results[2].to_values(), testing::Each(1));
}

TEST_P(Fused, ALayerNormBetweenPermutesIsOnePassEachWay) {
  for (const Shape& shape : {Shape{3, 40, 5, 6}, Shape{2, 520, 7, 5}, Shape{6, 96, 45, 45}}) {
    const int64_t channels = shape[1];
    const auto block = [&](const Tensors& x) {
      const Tensor y = conv2d(x[0], x[1] * 0.1, {}, {.padding = 2, .groups = channels});
      const Tensor rows = layer_norm(permute(y, {0, 2, 3, 1}), 3, x[2], x[3]);
      const Tensor z =
          reshape(linear(reshape(rows, {-1, channels}), x[4]), {shape[0], shape[2], shape[3], 8});
      return conv2d(permute(z, {0, 3, 1, 2}), x[5]);
    };
    const Graph graph = expect_block(
        block, {shape, {channels, 1, 5, 5}, {channels}, {channels}, {8, channels}, {4, 8, 1, 1}});
    EXPECT_EQ(count_written(graph, TensorType(DType::f32, shape).size()), 2) << to_string(graph);
    for (const Node& node : graph.nodes())
      EXPECT_TRUE(graph.type(node.outputs[0]).is_native()) << to_string(graph);
  }
}

TEST_P(Fused, AMaximumFindsItsWinnersAmongValuesThatCouldBeRecomputed) {
  std::mt19937 random(2);
  const Tensors inputs{sample_of({4, 16, 5, 5}, random) * 1.01, sample_of({16}, random) + 0.001,
                       sample_of({16}, random)};
  for (const Axes& axes : {Axes{2, 3}, Axes{1}}) {
    expect_as_unfused(
        [&](const Tensors& x) {
          const auto running = [&] { return Tensor::full({16}, 1, x[0].dtype(), x[0].device()); };
          const Tensor y = batch_norm(x[0], x[1], x[2], running(), running(), true);
          return Tensors{mean(square((y - amax(y, axes, true)) * x[0])) +
                         mean(square(maxout(y, 4)))};
        },
        inputs);
  }
}

TEST_P(Fused, AViewOfStateKeepsWhatTheStateHeld) {
  const Tensor state = floats({2, 2}, {1, 2, 3, 4});
  const auto step = compile([&](const Tensor& x) {
    const Tensor flat = reshape(state, {4});
    const Tensor doubled = state * 2 + 1;
    optim::Optimizer(Tensors{state}, optim::Sgd{1, 0}).minimize(sum(state * x));
    return flat + reshape(doubled, {4}) * 10;
  });
  EXPECT_THAT(step(floats({2, 2}, {1, 1, 1, 1})).to_values<float>(),
              testing::ElementsAre(31, 52, 73, 94));
  EXPECT_THAT(state.to_values<float>(), testing::ElementsAre(0, 1, 2, 3));
}

RUN_ON_EACH_DEVICE(Fused);

}  // namespace
}  // namespace convoy::test
