// Operators that are bound by memory, on inputs several times the size of a GPU's cache.
#include <algorithm>

#include "bench/workloads.hpp"
#include "convoy/compile.hpp"
#include "convoy/ops.hpp"
#include "graph/trace.hpp"

namespace convoy::detail {
namespace {

/// A loss whose gradient for y is a given tensor. Nothing reads its value, so it needs no kernel.
struct GivenGradient {
  static constexpr std::string_view name = "given_gradient";
  [[nodiscard]] TensorType infer(const TensorType&, const TensorType&) const { return {}; }
  void gradient(Backward& back) const { back.add(back.inputs()[0], back.inputs()[1]); }
};

struct OperatorWorkload {
  std::string_view name;
  /// From x, and a value for each of its channels.
  Tensor (*apply)(const Tensor& x, const Tensor& channels);
  /// The floor counts x, y, dy and dx once each, and this many further passes over x.
  double further_passes = 0;
  std::array<int64_t, 4> shape{64, 64, 112, 112};
};

#define APPLY(...) [](const Tensor& x, [[maybe_unused]] const Tensor& c) { return __VA_ARGS__; }

/// bench/expressions.py has them for PyTorch, and bench/cudnn_ops.py those that cuDNN has.
constexpr auto timed_operators = std::to_array<OperatorWorkload>({
    {"batch_norm_relu", APPLY(relu(batch_norm(x, c, c, c, c, true))), 4, {256, 256, 56, 56}},
    {"lrn_builtin", APPLY(local_response_norm(x)), 1, {256, 96, 55, 55}},
    {"lrn_partitioned", APPLY(local_response_norm(x, {.partitions = 2})), 1, {256, 96, 55, 55}},
    {"max_pool_3x3_s2", APPLY(max_pool2d(x, 3, {2, 1})), 0.25, {256, 64, 112, 112}},
    {"pixel_shuffle", APPLY(pixel_shuffle(x, 2, ChannelOrder::crd)), 0, {64, 256, 96, 96}},
    {"channel_softmax", APPLY(softmax(x)), 1, {64, 32, 256, 256}},
    {"median_3x3", APPLY(median3x3(x)), 1, {16, 16, 512, 512}},

    {"relu", APPLY(relu(x)), 1},
    {"leaky_relu", APPLY(leaky_relu(x)), 1},
    {"prelu", APPLY(prelu(x, c)), 1},
    {"elu", APPLY(elu(x)), 1},
    {"gelu", APPLY(gelu(x)), 1},
    {"silu", APPLY(silu(x)), 1},
    {"sigmoid", APPLY(sigmoid(x)), 1},
    {"tanh", APPLY(tanh(x)), 1},
    {"hardswish", APPLY(hardswish(x)), 1},
    {"softplus", APPLY(softplus(x)), 1},
    {"clamp01", APPLY(clamp01(x)), 1},
    {"normal_cdf", APPLY(normal_cdf(x)), 1},
    {"normal_quantile", APPLY(normal_quantile(x)), 1},
    {"log_softmax", APPLY(log_softmax(x)), 1},
    {"affine", APPLY(x * 2 + 1)},
    {"dropout", APPLY(dropout(x, 0.5, true))},
    {"sum", APPLY(sum(x))},
    {"amax", APPLY(amax(x, {1})), 1},
    {"center_samples", APPLY(center_samples(x)), 2},
    {"flatten", APPLY(flatten(x))},
    {"permute", APPLY(permute(x, {0, 1, 3, 2}))},
    {"last_channels", APPLY(last_channels(x, 32)), -0.5},
    {"append_channels", APPLY(append_channels(x, 8, 1.0)), -0.125},
    {"coord_channels", APPLY(coord_channels(x))},
    {"noise_channels", APPLY(noise_channels(x, 8)), -0.125},
    {"tile_channels", APPLY(tile_channels(x, 128))},
    {"channel_sum", APPLY(channel_sum(x, 16))},
    {"maxout", APPLY(maxout(x, 16)), 1},
    {"channel_diff", APPLY(channel_diff(x))},
    {"rgb_to_lab", APPLY(rgb_to_lab(x)), 1, {64, 3, 512, 512}},
    {"lab_to_rgb", APPLY(lab_to_rgb(x)), 1, {64, 3, 512, 512}},
    {"max_pool_2x2", APPLY(max_pool2d(x, 2)), 0.25},
    {"avg_pool_2x2", APPLY(avg_pool2d(x, 2))},
    {"global_avg_pool", APPLY(global_avg_pool2d(x))},
    {"global_max_pool", APPLY(global_max_pool2d(x))},
    {"zero_pad", APPLY(zero_pad2d(x, 2))},
    {"circular_pad", APPLY(pad2d(x, 2, Border::circular))},
    {"random_crop", APPLY(random_crop2d(x, 104, true))},
    {"blur_3x3", APPLY(blur3x3(x))},
    {"pixel_shuffle_dcr", APPLY(pixel_shuffle(x, 2, ChannelOrder::dcr))},
    {"resize_nearest", APPLY(rescale(x, 2, {Interpolation::nearest})), 0, {64, 64, 56, 56}},
    {"resize_bilinear", APPLY(rescale(x, 2)), 0, {64, 64, 56, 56}},
    {"resize_bicubic", APPLY(rescale(x, 0.5, {Interpolation::bicubic, true}))},
    {"group_norm", APPLY(group_norm(x, 8, c, c)), 4},
    {"instance_norm", APPLY(instance_norm(x, c, c)), 4},
    {"layer_norm", APPLY(layer_norm(x, 1)), 4},
    {"mean_squared_error", APPLY(mean_squared_error(x, detach(x))), 1},
    {"bce_with_logits", APPLY(bce_with_logits(x, detach(x))), 1},
});

#undef APPLY

}  // namespace

std::vector<std::string_view> operator_workloads() {
  std::vector<std::string_view> names(timed_operators.size());
  std::ranges::transform(timed_operators, names.begin(), &OperatorWorkload::name);
  return names;
}

std::optional<TracedWorkload> trace_operator_workload(const BenchmarkOptions& options) {
  const auto* workload =
      std::ranges::find(timed_operators, options.workload, &OperatorWorkload::name);
  if (workload == timed_operators.end()) return std::nullopt;
  Shape shape(workload->shape.begin(), workload->shape.end());
  shape[0] = options.batch.value_or(shape[0]);
  const Tensor x = randn(shape, options.bfloat16 ? DType::bf16 : DType::f32, options.device);
  const Tensor channels = Tensor::full({shape[1]}, 0.5, DType::f32, options.device);
  const Tensor first_y = workload->apply(x, channels);
  const Tensor dy = randn(first_y.shape(), first_y.dtype(), options.device);
  const auto step = [&](const Tensors&) {
    const Tensor y = workload->apply(x, channels);
    if (options.infer) return Tensors{y};
    return Tensors{y, grad(apply_op(GivenGradient{}, y, dy), {x}).front()};
  };
  const auto x_bytes = static_cast<double>(type_of(x).bytes());
  const double forward = x_bytes + static_cast<double>(type_of(dy).bytes());
  return TracedWorkload{trace_function(step, {}), shape[0],
                        options.infer ? forward : 2 * forward + workload->further_passes * x_bytes};
}

}  // namespace convoy::detail
