// Every candidate for a fused product on CUDA, with every epilogue.
#include "ops/fused_products.hpp"

namespace convoy::test {
namespace {

using namespace detail;

class CudaProducts : public FusedProducts {
 protected:
  explicit CudaProducts(DType dtype = DType::bf16) : FusedProducts(Device::cuda(), dtype) {}

  static KernelChoice own(int64_t rank) { return {"own", static_cast<int>(rank)}; }

  static std::vector<KernelChoice> own_candidates(int count = 16) {
    std::vector<KernelChoice> candidates(count);
    std::ranges::generate(candidates, [rank = 0]() mutable { return own(rank++); });
    return candidates;
  }

  /// So many that the first candidates of a supplier meet every epilogue in turn.
  static std::vector<KernelChoice> drawn_from(const char* supplier, int ranks, int count = 5) {
    std::vector<KernelChoice> candidates;
    candidates.reserve(count);
    for (int i = 0; i < count; ++i) candidates.push_back({supplier, i % ranks});
    return candidates;
  }

  Convolution drawn_window(int64_t groups) {
    const int64_t stride = between(0, 2) == 0 ? 2 : 1;
    return {{{stride, stride}, {between(0, 2), between(0, 2)}, {between(1, 2), between(1, 2)}},
            groups};
  }

  static bool is_hopper() { return backend_of(Device::cuda()).fusions().recasts_convolutions; }

  void expect_run(const std::string& kernel) const {
    EXPECT_THAT(names_run_, testing::Contains(testing::StartsWith(kernel)));
  }
};

TEST_F(CudaProducts, OwnConvolutionsOfUsualShapes_cuda) {
  const Convolution same{{.padding = {1, 1}}};
  for (const auto& problems :
       {passes({2, 3, 37, 41}, 64, {7, 7}, {{{2, 2}, {3, 3}}}),
        passes({1, 3, 47, 43}, 96, {11, 11}, {{{4, 4}}}), passes({3, 1, 28, 28}, 6, {5, 5}, {}),
        passes({2, 64, 19, 18}, 32, {3, 3}, same), passes({2, 32, 17, 20}, 12, {3, 3}, same),
        passes({3, 24, 11, 13}, 136, {1, 1}, {})}) {
    for (const ProductProblem& problem : problems) check(problem, own_candidates());
  }
  EXPECT_THAT(kernels_run_, testing::Contains("own"));
}

TEST_F(CudaProducts, OwnConvolutionsOfDrawnShapes_cuda) {
  for (int round = 0; round < 30; ++round) {
    const Size2 size{between(1, 4), between(1, 4)};
    const int64_t most_stride = between(1, 3);
    const Convolution conv{{{between(1, most_stride), between(1, most_stride)},
                            {between(0, 2), between(0, 4)},
                            {between(1, 2), between(1, 2)}},
                           std::max<int64_t>(between(-1, 3), 1)};
    const auto channels = [&] {
      return conv.groups * (between(0, 1) == 0 ? between(1, 20) : 8 * between(1, 3));
    };
    const auto side = [&](int axis) {
      return conv.window.dilation[axis] * (size[axis] - 1) + between(1, 20);
    };
    const Shape x{between(1, 3), channels(), side(0), side(1)};
    const std::vector candidates{own(0), own(between(1, 7)), own(between(8, 14))};
    for (const ProductProblem& problem : passes(x, channels(), size, conv))
      check(problem, candidates);
  }
}

TEST_F(CudaProducts, Depthwise_cuda) {
  for (int round = 0; round < 20; ++round) {
    const Size2 size{between(1, 7), between(1, 7)};
    const int64_t channels = round % 2 == 0 ? between(2, 20) : 8 * between(1, 20);
    const Convolution conv{{{between(1, 3), between(1, 3)},
                            {between(0, 3), between(0, 3)},
                            {between(1, 2), between(1, 2)}},
                           channels};
    const auto side = [&](int axis) {
      return conv.window.dilation[axis] * (size[axis] - 1) + between(1, 20);
    };
    for (const ProductProblem& problem :
         passes({between(1, 3), channels, side(0), side(1)}, channels, size, conv))
      check(problem, {own(0)});
  }
  EXPECT_THAT(kernels_run_, testing::ElementsAre("own"));
}

TEST_F(CudaProducts, DepthwiseOfUsualFilters_cuda) {
  for (int round = 0; round < 24; ++round) {
    const int64_t side = 3 + 2 * (round % 3), stride = 1 + round / 3 % 2;
    const int64_t channels = 2 * between(1, round < 12 ? 12 : 140);
    const Size2 padding = round / 6 % 2 == 0 ? Size2{between(0, side - 1), between(0, side - 1)}
                                             : Size2{side / 2, side / 2};
    const int64_t most = round >= 18 ? 60 : 14;
    const auto length = [&](int axis) {
      return std::max<int64_t>(side - 2 * padding[axis], 1) + between(0, most);
    };
    for (const ProductProblem& problem :
         passes({between(1, 3), channels, length(0), length(1)}, channels, {side, side},
                {{{stride, stride}, padding}, channels})) {
      has_programs_ = round % 4 == 1;
      check(problem, {{round == 5 ? "own-grouped-apart" : "own-grouped"}});
    }
  }
}

TEST_F(CudaProducts, DilatedDepthwise_cuda) {
  for (int round = 0; round < 12; ++round) {
    const int64_t side = 3 + 2 * (round % 3), dilation = 2 + round / 3 % 3;
    const int64_t channels = 2 * between(1, 60);
    const Size2 padding = round % 2 == 0 ? Size2{between(0, side - 1), between(0, side - 1)}
                                         : Size2{side / 2, side / 2};
    const auto length = [&](int axis) {
      return dilation * std::max<int64_t>(side - 1 - 2 * padding[axis], 1) + between(1, 40);
    };
    const Window window{
        {1, 1}, {dilation * padding[0], dilation * padding[1]}, {dilation, dilation}};
    for (const ProductProblem& problem : passes({between(1, 3), channels, length(0), length(1)},
                                                channels, {side, side}, {window, channels})) {
      has_programs_ = round % 4 == 1;
      check(problem, {{"own-grouped"}});
    }
  }
}

TEST_F(CudaProducts, NarrowGroups_cuda) {
  for (int round = 0; round < 15; ++round) {
    has_programs_ = round % 2 == 1;
    const int64_t width = 2 << round % 5;
    const int64_t channels = std::max<int64_t>(width, 8) * between(2, 11);
    const Size2 size = round < 10 ? Size2{3, 3} : Size2{between(1, 3), between(1, 3)};
    const int64_t most = round % 3 == 0 ? 40 : 10;
    const Shape x{between(1, 4), channels, between(5, most), between(5, most)};
    for (const ProductProblem& problem : passes(x, channels, size, drawn_window(channels / width)))
      check(problem, drawn_from("own-grouped", 1, 2));
  }
  expect_run("own, grouped");
}

TEST_F(CudaProducts, ImplicitGemms_cuda) {
  for (int round = 0; round < 24; ++round) {
    has_programs_ = round % 3 == 1;
    const int64_t groups = round % 8 == 5 ? 3 : 1;
    const auto channels = [&] {
      return groups * (between(1, 20) << between(1, groups > 1 ? 2 : 4));
    };
    const bool is_flat = round % 2 == 0;
    const Size2 size = is_flat ? Size2{1, 1} : Size2{between(1, 3), between(1, 3)};
    const Shape x{between(1, 3), channels(), between(5, 16), between(5, 16)};
    const auto problems =
        passes(x, channels(), size, is_flat ? Convolution{} : drawn_window(groups));
    for (const ProductProblem& problem : {problems[0], problems[1]}) check(problem, {{"own-gemm"}});
  }
  for (const bool is_transposed : {false, true})
    check({Matmul{false, is_transposed}, {70, 200}, {200, 200}}, drawn_from("own-gemm", 1, 2));
  if (is_hopper()) expect_run("own, tiles");
}

TEST_F(CudaProducts, Patches_cuda) {
  for (int round = 0; round < 8; ++round) {
    has_programs_ = round % 3 == 1;
    const Size2 size = round % 2 == 0 ? Size2{3, 3} : Size2{between(1, 4), between(1, 4)};
    const Shape x{between(1, 4), 8 * (1 + round), between(4, 30), between(4, 20)};
    const Convolution conv{{.padding = {between(0, 3), between(0, 3)}}};
    for (const ProductProblem& problem :
         passes(x, 8 * between(1, round % 4 < 3 ? 8 : 20), size, conv))
      check(problem, drawn_from("own-patches", 1, problem.core.as<Conv2dWeightGrad>() ? 2 : 1));
  }
  // Up to the most warpgroups that a block can have, and beyond.
  for (const int64_t taps : {8, 9})
    check(passes({2, 16, 9, 20}, 16, {1, taps}, {})[2], drawn_from("own-patches", 1, 2));
  if (!is_hopper()) return;
  EXPECT_THAT(names_run_, testing::Contains(testing::HasSubstr("patches of")));
  EXPECT_THAT(names_run_, testing::Contains(testing::HasSubstr("stages of")));
}

TEST_F(CudaProducts, PatchesOfManyTilesEach_cuda) {
  const auto problems = passes({31, 16, 63, 61}, 8, {3, 3}, {{.padding = {1, 1}}});
  for (const size_t pass : {0, 1}) check(problems[pass], drawn_from("own-patches", 1));
}

TEST_F(CudaProducts, WideMatmulsRoundNothing_cuda) {
  for (const Shape& sizes : {Shape{50'001, 16, 16}, {3'003, 264, 72}}) {
    Tensors exact, narrow;
    for (const int64_t columns : {sizes[1], sizes[2]}) {
      exact.push_back(generate({sizes[0], columns}, [&](const Index&) {
                        return between(-1, 3);
                      }).to_tensor(DType::f32, Device::cpu()));
      narrow.push_back(exact.back().to(Device::cuda()).to(DType::bf16));
    }
    EXPECT_EQ(apply_all(WideMatmul{}, narrow).front().to_values<float>(),
              apply_all(Matmul{true}, exact).front().to_values<float>());
  }
}

TEST_F(CudaProducts, CompiledKernelsTakeManyTilesEach_cuda) {
  const Convolution grouped{{.padding = {1, 1}}, 16};
  for (const bool has_programs : {false, true}) {
    has_programs_ = has_programs;
    for (const size_t pass : {0, 1}) {
      check(passes({9, 16, 96, 90}, 24, {1, 1}, {})[pass], drawn_from("own-gemm", 1));
      check(passes({5, 72, 47, 45}, 136, {1, 1}, {})[pass],
            std::vector(5, KernelChoice{"own-gemm", has_programs ? 1 : 0}));
      check(passes({40, 64, 28, 28}, 64, {3, 3}, grouped)[pass], drawn_from("own-grouped", 1));
    }
  }
}

TEST_F(CudaProducts, SmallGemms_cuda) {
  for (int round = 0; round < 16; ++round) {
    has_programs_ = round % 3 == 1;
    const bool is_flat = round % 2 == 0;
    const Size2 size = is_flat ? Size2{1, 1} : Size2{between(1, 3), between(1, 3)};
    const bool is_larger = round % 4 >= 2;
    const Shape x{is_larger ? 6 : 1, between(1, 40) << between(1, 3), between(7, 9), between(7, 9)};
    const int64_t filters = is_larger ? 4 * between(30, 40) : between(1, 50);
    check(passes(x, filters, size, is_flat ? Convolution{} : drawn_window(1))[0],
          drawn_from("own-small", 1, 2));
  }
  expect_run("own, squares of 16");
  expect_run("own, squares of 32");
}

TEST_F(CudaProducts, PointwiseConvolutionsAsMatrixProducts_cuda) {
  for (const Shape& x : {Shape{3, 24, 5, 7}, Shape{5, 10, 1, 1}}) {
    for (const ProductProblem& problem : passes(x, 12, {1, 1}, {})) {
      for (const char* supplier : {"own-matmul", "cuBLASLt"})
        check(problem, std::vector(5, KernelChoice{supplier}));
    }
  }
  EXPECT_THAT(kernels_run_, testing::ElementsAre("cuBLASLt", "own"));
}

TEST_F(CudaProducts, OwnMatmuls_cuda) {
  for (int round = 0; round < 48; ++round) {
    const auto length = [&](int64_t most) { return between(1, most) << between(0, 2); };
    const int64_t rows = length(20);
    const int64_t columns = length(20);
    const int64_t depth = length(round % 3 == 0 ? 300 : 20);
    const Matmul core{round % 2 == 1, round % 4 >= 2};
    check({core, core.transpose_a ? Shape{depth, rows} : Shape{rows, depth},
           core.transpose_b ? Shape{columns, depth} : Shape{depth, columns}},
          own_candidates(4));
  }
  EXPECT_THAT(kernels_run_, testing::ElementsAre("own"));
}

TEST_F(CudaProducts, VendorsWithSeparateEpilogues_cuda) {
  for (const int64_t groups : {1, 2}) {
    has_programs_ = groups == 1;
    check(passes({2, 32, 9, 8}, 64, {3, 3}, {})[groups - 1], drawn_from("cuDNN", 1));
    has_programs_ = false;
    for (const ProductProblem& problem :
         passes({2, 32, 9, 8}, 64, {3, 3}, {{.padding = {1, 1}}, groups})) {
      for (const char* supplier : {"cuDNN-with-epilogue", "cuDNN", "cuDNN-by-group"})
        check(problem, std::vector(5, KernelChoice{supplier}));
    }
  }
  check({Matmul{false, true}, {24, 40}, {16, 40}}, std::vector(5, KernelChoice{"cuBLASLt"}));
  check({Matmul{true, false}, {40, 24}, {40, 16}}, std::vector(2, KernelChoice{"cuBLASLt"}));
  EXPECT_THAT(kernels_run_, testing::IsSupersetOf({"cuDNN", "cuBLASLt"}));
}

class CudaFloatProducts : public CudaProducts {
 protected:
  CudaFloatProducts() : CudaProducts(DType::f32) {}
};

TEST_F(CudaFloatProducts, SmallConvolutions_cuda) {
  for (int round = 0; round < 24; ++round) {
    const Shape x{between(1, 3), between(1, 40) << 2 * (round % 2), between(5, 12), between(5, 12)};
    check(passes(x, between(1, 80), {between(1, 3), between(1, 3)}, drawn_window(1))[0],
          drawn_from("own-float", 1));
  }
  check({Matmul{false, true}, {70, 50}, {10, 50}}, drawn_from("own-float", 1));
  EXPECT_THAT(kernels_run_, testing::ElementsAre("own"));
}

TEST_F(CudaFloatProducts, DepthwiseOfFewPixelsAndOfMany_cuda) {
  for (const Shape& x : {Shape{1, 40, 13, 11}, Shape{8, 62, 45, 47}}) {
    for (const ProductProblem& problem : passes(x, x[1], {5, 5}, {{.padding = {2, 2}}, x[1]}))
      check(problem, std::vector(5, own(0)));
  }
}

TEST_F(CudaProducts, KeepAnInfinity_cuda) {
  const Tensor x = Tensor::full({1, 8, 2, 2}, INFINITY, DType::bf16, Device::cuda());
  const Tensor w = Tensor::full({8, 8, 1, 1}, 1, DType::bf16, Device::cuda());
  EXPECT_THAT(conv2d(x, w).to_values<double>(), testing::Each(INFINITY));
}

TEST_F(CudaProducts, NeverHideNan_cuda) {
  has_nan_ = true;
  for (const KernelChoice& candidate : {own(0),
                                        {"own-gemm"},
                                        {"own-small"},
                                        {"cuDNN-with-epilogue"},
                                        {"cuDNN-with-epilogue", 1},
                                        {"cuDNN"}})
    check({Conv2d{}, {2, 64, 9, 8}, {64, 64, 1, 1}}, std::vector(5, candidate));
  for (const KernelChoice& candidate : {own(0), {"cuBLASLt"}, {"cuBLASLt", 1}})
    check({Matmul{false, true}, {24, 40}, {16, 40}}, std::vector(5, candidate));
}

}  // namespace
}  // namespace convoy::test
