// The CPU's memory-bound kernels against the plain ones in float64, on shapes that are large and
// odd enough to reach their blocks, tails and threads.
#include <random>

#include "base/errors.hpp"
#include "graph/backend.hpp"
#include "graph/host_threads.hpp"
#include "support/testing.hpp"

namespace convoy::test {
namespace {

struct Subject {
  std::string name;
  /// From x, and a value for each of its channels.
  Tensor (*apply)(const Tensor& x, const Tensor& channels);
};

Tensor normalized(const Tensor& x, const Tensor& channels) {
  const auto running = [&] { return Tensor::full(channels.shape(), 1, channels.dtype()); };
  return batch_norm(x, channels, channels, running(), running(), true);
}

#define APPLY(...) [](const Tensor& x, [[maybe_unused]] const Tensor& c) { return __VA_ARGS__; }

const std::vector<Subject> subjects{
    {"norm_relu", APPLY(relu(normalized(x, c)))},
    {"norm_gelu", APPLY(gelu(normalized(x, c)))},
    {"relu_pairs", APPLY(max_pool2d(relu(x), 2))},
    {"pairs_of_tall_windows",
     APPLY(max_pool2d(x, {3, 2}, {.stride = Pair{2, 2}, .ceil_mode = true}))},
    {"norm_overlapping", APPLY(max_pool2d(normalized(x, c), 3, {2, 1}))},
    {"windows_with_gaps", APPLY(max_pool2d(x, 2, {3, 1}))},
    {"widest_windows", APPLY(max_pool2d(x, 15, {1, 7}))},
    {"adaptive_max", APPLY(adaptive_max_pool2d(x, {3, 2}))},
    {"average", APPLY(avg_pool2d(x, 3, {2, 1}))},
    {"global_average", APPLY(global_avg_pool2d(x))},
    {"response_norm", APPLY(local_response_norm(x, {.alpha = 0.1}))},
    {"wide_response_norm", APPLY(local_response_norm(x, {.size = 11, .alpha = 0.1, .beta = 0.6}))},
    {"softmax", APPLY(softmax(x))},
    {"log_softmax", APPLY(log_softmax(x))},
    {"sum_of_all", APPLY(mean(x* x))},
    {"sums_of_planes", APPLY(sum(x, {2, 3}))},
    {"means_of_samples", APPLY(center_samples(x))},
    {"maxima_of_pixels", APPLY(amax(x, {1}))},
    {"maxima_of_channels", APPLY(amax(x, {0, 2, 3}))},
    {"maxima_of_the_batch", APPLY(amax(x, {0}))},
    {"groups", APPLY(maxout(tile_channels(x, 2 * x.dim(1) + 1), x.dim(1)))},
    {"instance_norm", APPLY(instance_norm(x, c, c))},
    {"median", APPLY(median3x3(x))},
    {"enlarged", APPLY(rescale(x, 1.5))},
    {"reduced", APPLY(resize(x, {3, 4}, {Interpolation::bicubic, true}))},
    {"zero_pad", APPLY(zero_pad2d(x, 2))},
    {"reflected", APPLY(pad2d(x, 2, Border::reflect))},
    {"flatten", APPLY(flatten(x))},
    {"permuted", APPLY(permute(x, {3, 2, 0, 1}))},
    {"shuffled", APPLY(pixel_shuffle(tile_channels(x, 4 * x.dim(1)), 2, ChannelOrder::crd))},
    {"sliced", APPLY(slice(x, 3, 1))},
    {"prelu", APPLY(prelu(x, c))},
};

#undef APPLY

/// The result, and the gradient of x.
Tensors both_ways(const Subject& subject, const Array& x, DType dtype) {
  const Tensor channels = Tensor::full({x.shape[1]}, 0.5, dtype);
  return compile([&](const Tensor& input) {
    const Tensor y = subject.apply(input, channels);
    return Tensors{y, grad(sum(y * detach(tanh(y) + 0.25)), {input}).front()};
  })(x.to_tensor(dtype, Device::cpu()));
}

class CpuKernels : public testing::TestWithParam<Subject> {
 protected:
  void TearDown() override { set_threads(threads_before_); }

 private:
  int threads_before_ = detail::host_threads();
};

TEST_P(CpuKernels, MatchThePlainOnes) {
  std::mt19937 random(1);
  for (const Shape& shape : {Shape{3, 1, 41, 37}, Shape{2, 6, 19, 70}, Shape{2, 19, 23, 17},
                             Shape{5, 32, 9, 12}, Shape{2, 523, 3, 5}}) {
    set_threads(1 + static_cast<int>(random() % 5));
    // Few enough values for ties, which float32 holds exactly.
    const Array x = generate(shape, [&](const Index&) { return (random() % 257 - 128.0) / 64; });
    const Tensors fast = both_ways(GetParam(), x, DType::f32);
    const Tensors plain = both_ways(GetParam(), x, DType::f64);
    EXPECT_CLOSE(fast[0], plain[0], 2e-5) << detail::to_string(shape);
    EXPECT_CLOSE(fast[1], plain[1], 1e-4) << detail::to_string(shape);
  }
}

INSTANTIATE_TEST_SUITE_P(, CpuKernels, testing::ValuesIn(subjects),
                         [](const auto& each) { return each.param.name; });

}  // namespace
}  // namespace convoy::test
