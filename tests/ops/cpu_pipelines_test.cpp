// Drawn networks for prediction, as pipelines and with several numbers of workers, against the
// plain kernels in float64.
#include <numeric>
#include <random>

#include "graph/host_threads.hpp"
#include "graph/trace.hpp"
#include "ops/batch_norm.hpp"
#include "ops/packing.hpp"
#include "ops/pipeline.hpp"
#include "ops/unary.hpp"
#include "plan/program.hpp"
#include "support/testing.hpp"

namespace convoy::test {
namespace {

using namespace detail;

class CpuPipelines : public testing::Test {
 protected:
  using Layer = std::function<Tensor(const Tensor&)>;

  void TearDown() override { set_threads(threads_before_); }

  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random_() % (high - low + 1));
  }
  template <class T>
  T one_of(std::initializer_list<T> all) {
    return all.begin()[between(0, std::ssize(all) - 1)];
  }
  /// Whole multiples of `unit`, up to `most` of them on either side of `centre`.
  Tensor drawn(const Shape& shape, int64_t most, double unit, double centre = 0,
               DType dtype = DType::f32) {
    return generate(shape, [&](const Index&) { return centre + unit * between(-most, most); })
        .to_tensor(dtype);
  }

  static Tensor rounded(const Tensor& x, double scale, int64_t zero_point) {
    return apply_op(Unary<FakeQuantize>{{scale, static_cast<double>(zero_point)}}, x);
  }

  static Layer then(const Layer& first, const Layer& second) {
    return [=](const Tensor& x) { return second(first(x)); };
  }

  Layer activation() {
    return one_of<Layer>({relu, relu, silu, hardswish, gelu, [](const Tensor& x) { return x; },
                          [](const Tensor& x) { return clamp(x, -0.5, 1); }});
  }

  /// With a norm, and an activation.
  Layer convolution(int64_t channels, int64_t filters, Pair size, const ConvOptions& options) {
    const int64_t depth = channels / options.groups * size[0] * size[1];
    const Tensor weights =
        drawn({filters, channels / options.groups, size[0], size[1]}, 100, 0.02 / std::sqrt(depth));
    const Tensors norm{drawn({filters}, 50, 0.01, 1), drawn({filters}, 50, 0.01),
                       drawn({filters}, 50, 0.01), drawn({filters}, 50, 0.01, 1)};
    return then(
        [=](const Tensor& x) {
          const DType type = x.dtype();
          return apply_op(BatchNorm{}, conv2d(x, weights.to(type), {}, options), norm[0].to(type),
                          norm[1].to(type), norm[2].to(type), norm[3].to(type));
        },
        activation());
  }

  Layer gate(int64_t channels) {
    const Layer weigh = convolution(channels, channels, 1, {});
    return [=](const Tensor& x) { return x * sigmoid(weigh(adaptive_avg_pool2d(x, 1))); };
  }

  /// All scales are powers of two, so floats hold every sum exactly.
  Layer integer_convolution(int64_t channels, int64_t filters, Pair size,
                            const ConvOptions& options) {
    const int64_t most = one_of({32, 63, 127});
    const Tensor levels = drawn({filters, channels, size[0], size[1]}, most, 1, 128, DType::u8);
    const double scale =
        std::exp2(-std::round(std::log2(most * std::sqrt(channels * size[0] * size[1]))));
    const Tensor scales = drawn({filters}, 1, scale / 2, 1.5 * scale);
    const Tensor bias = drawn({filters}, 8, 0.125);
    return [=](const Tensor& x) {
      return conv2d(x, apply_op(Dequantize{}, levels, scales).to(x.dtype()), bias.to(x.dtype()),
                    options);
    };
  }

  /// Gives the work of each pipeline in the plan, a line for each.
  std::string check(const Layer& network, const Tensor& x, double tolerance) {
    const auto body = [&](const Tensors& inputs) { return Tensors{network(inputs[0])}; };
    const Tensor wide = x.to(DType::f64);
    const Tensor expected =
        Program(trace_function(body, {wide}), {.kernels = {.plain = true}}).run({wide})[0];
    set_threads(static_cast<int>(between(1, 5)));
    Program program(fold_constants(trace_function(body, {x})), {});
    std::string work;
    for (const Node& node : program.plan().graph().nodes()) {
      EXPECT_FALSE(node.op.as<Unpack>() || node.op.as<Dequantize>()) << node.label();
      if (const auto* pipeline = node.op.as<Pipeline>()) work += pipeline->summary() + "\n";
    }
    // The second run finds the buffers as the first left them.
    for (int run = 0; run < 2; ++run)
      EXPECT_CLOSE(program.run({x})[0], expected, tolerance) << type_of(x).size() << "\n" << work;
    return work;
  }

  ConvOptions drawn_options(Pair size, int64_t groups, bool may_dilate) {
    const int64_t dilation = may_dilate ? one_of({1, 1, 1, 2}) : 1;
    const Pair padding =
        between(0, 3) == 0 ? Pair(between(0, 4), between(0, 4)) : Pair(size[0] / 2, size[1] / 2);
    return {one_of<Pair>({1, 1, 2, 2, {1, 3}, {3, 2}}), padding, dilation, groups};
  }

 private:
  std::mt19937 random_{25};
  int threads_before_ = host_threads();
};

TEST_F(CpuPipelines, InvertedBottlenecksOfDrawnShapes) {
  std::string work;
  for (int round = 0; round < 60; ++round) {
    const int64_t narrow = between(1, 24), wide = between(2, round % 3 == 0 ? 150 : 40);
    const auto size = one_of<Pair>({3, 3, 5, 7, {1, 3}, {2, 4}});
    Layer block = convolution(wide, wide, size, drawn_options(size, wide, true));
    if (round % 4 > 0) block = then(convolution(narrow, wide, 1, {}), block);
    if (round % 2 == 0) block = then(block, gate(wide));
    block = then(block, convolution(wide, between(1, 70), 1, {}));
    work += check(
        block,
        drawn({between(1, 3), round % 4 > 0 ? narrow : wide, between(13, 22), between(13, 22)}, 100,
              0.02),
        2e-5);
  }
  EXPECT_THAT(work, testing::ContainsRegex("1x1[+a-z]*, depthwise 5x5[+a-z]*, mean"));
  EXPECT_THAT(work, testing::HasSubstr("map+mul, 1x1"));
}

TEST_F(CpuPipelines, ALargeBlockIsOnePipelineOfSeveralBands) {
  for (const int64_t side : {3, 5}) {
    const Layer block =
        then(then(convolution(6, 52, 1, {}), convolution(52, 52, side, {1, side / 2, 1, 52})),
             convolution(52, 6, 1, {}));
    EXPECT_THAT(check([&](const Tensor& x) { return x + block(x); },
                      drawn({2, 6, 37, 90}, 100, 0.02), 2e-5),
                testing::MatchesRegex("1x1[+a-z]*, depthwise [^,]*, 1x1[+a-z]*\\+add\n"));
  }
}

TEST_F(CpuPipelines, DenseConvolutionsWithPoolingAndShortcuts) {
  for (int round = 0; round < 50; ++round) {
    const int64_t channels = between(1, round % 5 == 0 ? 70 : 12),
                  filters = between(1, round % 3 == 0 ? 90 : 20);
    const auto size = one_of<Pair>({1, 3, 3, 5, {2, 3}});
    const ConvOptions options = drawn_options(size, 1, false);
    const Layer first = convolution(channels, filters, size, options);
    const Layer second = convolution(channels, filters, size, options);
    const PoolOptions pooling{between(1, 3), between(0, 1), between(0, 1) == 1};
    check(
        [&](const Tensor& x) {
          const Tensor y = round % 2 == 0 ? relu(first(x) + second(x)) : first(x);
          return round % 4 < 2 ? max_pool2d(y, 2 + round % 3 / 2, pooling) : y;
        },
        drawn({between(1, 3), channels, between(12, 20), between(12, 20)}, 100, 0.02), 2e-5);
  }
}

TEST_F(CpuPipelines, GroupedAndDilatedConvolutionsReadPackedWeights) {
  std::string work;
  for (int round = 0; round < 90; ++round) {
    const int64_t groups = one_of({1, 2, 3, 11}), widest = groups < 11 ? 70 : 9;
    const int64_t channels = groups * between(3, round % 5 == 0 ? widest : 9);
    const int64_t filters = round % 4 > 0 ? channels : groups * between(1, widest);
    const auto size = one_of<Pair>({1, 3, 3, {2, 3}});
    const int64_t dilation = between(groups == 1 ? 2 : 1, groups == 1 ? 4 : 2);
    const ConvOptions options{one_of({1, 1, 2}), one_of<int64_t>({dilation, dilation, 1}), dilation,
                              groups};
    const Layer before = integer_convolution(4, channels, 1, {});
    const Layer first = convolution(channels, filters, size, options);
    const Layer second = convolution(channels, filters, size, options);
    const Layer after = round % 3 == 0 ? gate(filters) : convolution(filters, 5, 1, {});
    work += check(
        [&](const Tensor& x) {
          const Tensor y = rounded(before(rounded(x, 0x1p-5, 128)), 0x1p-5, 100);
          return after(round % 2 == 0 ? relu(first(y) + second(y)) : first(y));
        },
        drawn({between(1, 2), 4, between(9, 18), between(9, 18)}, 100, 0x1p-6), 2e-5);
  }
  EXPECT_THAT(work, testing::ContainsRegex("grouped 3x3[+a-z]*\\+add\\+relu, mean"));
  EXPECT_THAT(work, testing::HasSubstr("int8 1x1+fake_quantize, grouped 3x3"));
}

TEST_F(CpuPipelines, TapsThatSeeOnlyPaddingAreLeftOut) {
  for (const auto& [dilation, stride, groups, kept] :
       {std::tuple{4, 1, 1, "5x3"}, {5, 1, 2, "1x3"}, {9, 2, 8, "1x1"}, {1000, 1, 1, "1x1"}}) {
    const ConvOptions options{stride, {2 * dilation, dilation}, dilation, groups};
    EXPECT_THAT(check(convolution(8, 8, {5, 3}, options), drawn({2, 8, 5, 9}, 100, 0.02), 2e-5),
                testing::HasSubstr(kept));
  }
}

TEST_F(CpuPipelines, LinearLayersOnRowsAndOnPermutedPictures) {
  for (int round = 0; round < 20; ++round) {
    const int64_t channels = between(1, round % 4 == 0 ? 700 : 40), wide = between(1, 300);
    const Tensor first = drawn({wide, channels}, 100, 0.001),
                 second = drawn({wide, channels}, 100, 0.001);
    const Tensor bias = drawn({wide}, 100, 0.01), scale = drawn({channels, 1, 1}, 100, 0.01);
    const int64_t height = between(1, 6), width = between(1, 6);
    check(
        [&](const Tensor& x) {
          const DType type = x.dtype();
          const Tensor rows = reshape(permute(x, {0, 2, 3, 1}), {-1, channels});
          const Tensor y =
              matmul(gelu(linear(rows, first.to(type), bias.to(type))), second.to(type));
          return x +
                 scale.to(type) * permute(reshape(y, {-1, height, width, channels}), {0, 3, 1, 2});
        },
        drawn({between(1, 3), channels, height, width}, 100, 0.02), 2e-5);
  }
}

TEST_F(CpuPipelines, IntegersAreExactOnEveryInstructionSet) {
  std::string work;
  for (int round = 0; round < 60; ++round) {
    const int64_t channels = between(1, round % 4 == 0 ? 70 : 12),
                  wide = between(1, round % 3 == 0 ? 100 : 24);
    const auto size = one_of<Pair>({1, 3, 3, 5, {2, 3}});
    const Layer first =
        integer_convolution(channels, wide, size, drawn_options(size, 1, channels % 4 == 0));
    const Layer second = integer_convolution(wide, wide, 1 + round % 2 * 2, {.padding = round % 2});
    const Layer third = integer_convolution(wide, between(1, 20), 1, {});
    const int64_t input_zero = between(0, 255), inner_zero = one_of<int64_t>({0, between(0, 255)});
    work += check(
        [&](const Tensor& x) {
          Tensor y = first(rounded(x, 0x1p-5, input_zero));
          y = rounded(round % 5 == 0 ? max_pool2d(y, 2) : relu(y), 0x1p-5, inner_zero);
          return third(rounded(relu(second(y) + y), 0x1p-4, 0));
        },
        drawn({between(1, 3), channels, between(13, 20), between(13, 20)}, 300, 0x1p-6), 0);
  }
  EXPECT_THAT(work, testing::HasSubstr("int8 3x3+add+relu+fake_quantize"));
}

// AMX takes deep windows, in tiles of 16 evenly spaced ones that run over the ends of lines.
TEST_F(CpuPipelines, DeepIntegerWindowsOnLinesOfAnyLength) {
  for (int round = 0; round < 120; ++round) {
    const auto channels = one_of<int64_t>({16, 20, 48, 64, 72, 128});
    const auto size = one_of<Pair>({1, 1, 3, {2, 3}});
    const ConvOptions options = drawn_options(size, 1, true);
    const Layer layer = integer_convolution(channels, between(1, 90), size, options);
    const int64_t zero_point = between(0, 255);
    const auto side = [&](int axis, int64_t most) {
      return options.dilation[axis] * (size[axis] - 1) + between(1, most);
    };
    const int64_t height = side(0, 7), width = side(1, round % 3 == 0 ? 40 : 9);
    check([&](const Tensor& x) { return layer(rounded(x, 0x1p-5, zero_point)); },
          drawn({between(1, 2), channels, height, width}, 300, 0x1p-6), 0);
  }
}

TEST_F(CpuPipelines, TheLargestProductsOfBytesDoNotSaturate) {
  for (const double level : {0, 1, 63, 64, 95, 96, 160, 161, 192, 193, 255}) {
    const Tensor levels = Tensor::full({5, 64}, level, DType::u8), scales = Tensor::full({5}, 1);
    EXPECT_EQ(check(
                  [&](const Tensor& x) {
                    return linear(rounded(x, 1, 0),
                                  apply_op(Dequantize{}, levels, scales).to(x.dtype()));
                  },
                  Tensor::full({3, 64}, 255), 0),
              "map+fake_quantize, int8 1x1\n");
  }
}

TEST_F(CpuPipelines, PackedWeightsLoseNothingAndAreNotCopiedByPlans) {
  for (const Shape& shape :
       {Shape{70, 3, 3, 3}, Shape{5, 1, 7, 7}, Shape{130, 37}, Shape{128, 5, 2, 3}}) {
    for (const DType dtype : {DType::f32, DType::u8}) {
      const Tensor weights = drawn(shape, 127, 1, 128, dtype);
      EXPECT_TRUE(type_of(packed(weights)).is_packed());
      for (const int64_t groups : {int64_t{1}, std::gcd(shape[0], 10)}) {
        EXPECT_EQ(packed(packed(weights), groups).to_values(), weights.to_values());
        EXPECT_EQ(packed_in_place(weights.clone(), groups).to_values(), weights.to_values());
      }
    }
  }
  const Tensor weights = packed(drawn({40, 24, 3, 3}, 100, 0.01));
  const auto body = [&](const Tensors& x) { return Tensors{conv2d(x[0], weights)}; };
  for (const int64_t side : {3, 30}) {
    const Tensor x = drawn({1, 24, side, side}, 100, 0.01);
    const TracedFunction folded = fold_constants(trace_function(body, {x}));
    ASSERT_EQ(folded.captured.size(), 1U);
    EXPECT_EQ(address_of(folded.captured[0]), address_of(weights));
    EXPECT_CLOSE(Program(folded, {}).run({x})[0], body({x})[0], 2e-5);
  }
}

TEST_F(CpuPipelines, ANanReachesTheResultThroughPooling) {
  const Tensor weights = Tensor::full({20, 1, 1, 1}, 1);
  const auto pooled =
      compile_inference([&](const Tensor& x) { return max_pool2d(relu(conv2d(x, weights)), 2); });
  const std::vector<float> y =
      pooled(Tensor::from_values({1, 1, 2, 4}, std::vector<float>{NAN, 1, 2, 3, 4, 5, 6, 7}))
          .to_values();
  EXPECT_TRUE(std::isnan(y[0]));
  EXPECT_EQ(y[1], 7);
}

}  // namespace
}  // namespace convoy::test
