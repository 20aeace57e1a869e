// CUDA's kernels for work that is bound by memory, on shapes that take several of their tiles.
#include "plan/fused.hpp"

namespace convoy::test {
namespace {

class CudaKernels : public testing::Test {
 protected:
  void SetUp() override { require(Device::cuda()); }

  int64_t between(int64_t least, int64_t most) {
    return least + static_cast<int64_t>(random_() % (most - least + 1));
  }

  Shape drawn_pictures(int64_t longest) {
    const int64_t channels = between(0, 1) == 0 ? between(1, 12) : 8 * between(1, 11);
    return {between(1, 2), channels, between(4, longest), between(4, longest)};
  }

  /// The result and the gradient, against float64 on the CPU. Gives the kernels' names.
  std::vector<std::string> check(const std::function<Tensor(const Tensor&)>& function,
                                 const Shape& shape, DType dtype) {
    SCOPED_TRACE(to_string(TensorType(dtype, shape)));
    const auto rounded = [&](const Shape& of) { return sample_of(of, random_).to(dtype); };
    const Tensor x = rounded(shape);
    const Tensor dy = rounded(function(x.to(DType::f64)).shape());
    const auto both = [&](const Tensors& given) {
      const Tensor y = function(given[0]);
      return Tensors{y, grad(sum(y * given[1]), {given[0]})[0]};
    };
    std::vector<std::string> names;
    const auto run = [&](Device device, DType type) {
      Tensors inputs{x.to(type).to(device), dy.to(type).to(device)};
      const TracedFunction traced = trace_function(both, inputs);
      const auto plan = std::make_shared<const Plan>(traced.graph, device, PlanOptions{});
      for (const Plan::Step& step : plan->steps()) names.push_back(step.kernel.name);
      std::ranges::copy(traced.captured, std::back_inserter(inputs));
      return run_once(plan, inputs);
    };
    const Tensors expected = run(Device::cpu(), DType::f64), actual = run(Device::cuda(), dtype);
    for (size_t i = 0; i < actual.size(); ++i) {
      EXPECT_EQ(mismatch(Array::of(actual[i]), Array::of(expected[i]),
                         dtype == DType::bf16 ? 8e-3 : 1e-5),
                "")
          << "result " << i;
    }
    return names;
  }

  static DType dtype_for(int round) { return round % 2 == 0 ? DType::bf16 : DType::f32; }

 private:
  std::mt19937 random_{1};
};

TEST_F(CudaKernels, ResizeBothAxesInOnePass_cuda) {
  for (int round = 0; round < 24; ++round) {
    const auto mode = std::array{Interpolation::nearest, Interpolation::bilinear,
                                 Interpolation::bicubic}[round % 3];
    const ResizeOptions options{mode, mode != Interpolation::nearest && round % 4 < 2};
    const Pair size{between(5, 64), between(5, 64)};
    const auto names = check([&](const Tensor& x) { return resize(x, size, options); },
                             drawn_pictures(80), dtype_for(round));
    EXPECT_EQ(std::ranges::count(names, "separable"), 2);
  }
}

TEST_F(CudaKernels, AverageAnyWindows_cuda) {
  for (int round = 0; round < 16; ++round) {
    const Pair window{between(2, 4), between(2, 4)};
    const PoolOptions options{.stride = {between(1, 5), between(1, 5)},
                              .padding = {between(0, 1), between(0, 1)},
                              .ceil_mode = round % 3 == 0,
                              .count_padding = round % 4 < 2};
    EXPECT_THAT(check([&](const Tensor& x) { return avg_pool2d(x, window, options); },
                      drawn_pictures(70), dtype_for(round)),
                testing::Contains("separable"));
  }
}

TEST_F(CudaKernels, PadAndBlur_cuda) {
  for (int round = 0; round < 8; ++round) {
    const Border border =
        std::array{Border::zeros, Border::circular, Border::reflect, Border::replicate}[round / 2];
    const auto padded = [&](const Tensor& x) { return pad2d(x, 3, border); };
    EXPECT_THAT(check(padded, drawn_pictures(90), dtype_for(round)),
                testing::Contains("separable"));
    EXPECT_THAT(check(blur3x3, drawn_pictures(90), dtype_for(round)),
                testing::Contains("separable"));
  }
}

TEST_F(CudaKernels, FindTheFirstOfEqualMaxima_cuda) {
  for (int round = 0; round < 6; ++round) {
    const auto pooled = [&](const Tensor& x) { return global_max_pool2d(round < 4 ? x : x - 4); };
    check(pooled, drawn_pictures(60), round < 4 ? dtype_for(round) : DType::f32);
  }
}

TEST_F(CudaKernels, Transpose_cuda) {
  for (int round = 0; round < 4; ++round) {
    const Shape shape{between(1, 3), between(16, 150), between(4, 20), between(16, 70)};
    const auto turned = [](const Tensor& x) { return permute(x, {0, 3, 2, 1}); };
    EXPECT_THAT(check(flatten, shape, dtype_for(round)), testing::Contains("transposed"));
    EXPECT_THAT(check(turned, shape, dtype_for(round)), testing::Contains("transposed"));
  }
}

TEST_F(CudaKernels, JoinAndSliceChannels_cuda) {
  for (int round = 0; round < 16; ++round) {
    const int64_t unit = 1 << round / 2 % 4, first = between(0, 3) * unit;
    const Shape shape{2, between(5, 90) * unit, 5, 9};
    check([&](const Tensor& x) { return concat({x, x * 2}); }, shape, dtype_for(round));
    check([&](const Tensor& x) { return slice(x, 1, first, -unit); }, shape, dtype_for(round));
  }
}

TEST_F(CudaKernels, MediansOfSeveralStrips_cuda) {
  for (const Shape& shape : {Shape{2, 16, 21, 5}, Shape{1, 1, 17, 24}, Shape{1, 8, 16, 3}})
    EXPECT_THAT(check(median3x3, shape, DType::bf16), testing::Contains("packed"));
}

}  // namespace
}  // namespace convoy::test
