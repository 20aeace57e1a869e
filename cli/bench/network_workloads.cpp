// bench/models.py has the same networks and batches for PyTorch.
#include <algorithm>

#include "bench/workloads.hpp"
#include "convoy/layers.hpp"
#include "convoy/ops.hpp"
#include "convoy/optim.hpp"
#include "graph/generator.hpp"
#include "plan/program.hpp"
#include "zoo/networks.hpp"

namespace convoy::detail {
namespace {

struct NetworkWorkload {
  std::string_view name;
  int64_t batch, channels, side;
  /// Zero for a network that gives a picture, and trains on its squared error with Adam.
  int64_t classes;
  /// The side of a target or of its labels, or 0 for one label.
  int64_t target_side = 0;
};

constexpr auto timed_networks = std::to_array<NetworkWorkload>({
    {"mlp", 128, 1, 28, 10},
    {"lenet", 128, 1, 28, 10},
    {"small", 128, 1, 28, 10},
    {"speednet", 1024, 3, 32, 10},
    {"espcn", 64, 3, 64, 0, 128},
    {"alexnet", 256, 3, 227, 1000},
    {"resnet18", 256, 3, 224, 1000},
    {"resnet50", 256, 3, 224, 1000},
    {"unet", 32, 1, 128, 2, 128},
    {"separable", 128, 3, 160, 100},
});

/// Depthwise and pointwise convolutions in turn, after MobileNet.
nn::Sequential separable(int64_t outputs) {
  nn::Sequential net;
  const auto append = [&](int64_t channels, int64_t kernel, int64_t stride, int64_t groups) {
    const ConvOptions options{.stride = stride, .padding = kernel / 2, .groups = groups};
    net.append(nn::Conv2d(channels, kernel, options, {.bias = false}));
    net.append(nn::BatchNorm()).append(relu);
  };
  append(24, 3, 2, 1);
  for (int64_t channels = 24; channels < 384; channels *= 2) {
    append(channels, 3, 2, channels);
    append(2 * channels, 1, 1, 1);
    append(2 * channels, 3, 1, 2 * channels);
    append(2 * channels, 1, 1, 1);
  }
  net.append(global_avg_pool2d).append(nn::Linear(outputs));
  return net;
}

Tensor random_labels(const Shape& shape, int64_t classes, Device device) {
  const Draws draws = next_draws();
  std::vector<int64_t> labels(TensorType(DType::i64, shape).size());
  for (int64_t i = 0; i < std::ssize(labels); ++i) labels[i] = below(draws.words(i)[0], classes);
  return Tensor::from_values(shape, labels, device);
}

Tensor random_targets(const NetworkWorkload& workload, int64_t batch, Device device) {
  const int64_t side = workload.target_side;
  if (workload.classes == 0)
    return randn({batch, workload.channels, side, side}, DType::f32, device);
  return random_labels(side == 0 ? Shape{batch} : Shape{batch, side, side}, workload.classes,
                       device);
}

/// Labels are learnt by cross-entropy and SGD, and numbers by their squared error and Adam.
TracedWorkload trace_step(nn::Module& module, const Tensor& x, const Tensor& targets,
                          const BenchmarkOptions& options) {
  const bool classifies = targets.dtype() == DType::i64;
  module.set_training(!options.infer);
  std::optional<optim::Optimizer> optimizer;
  if (!options.infer)
    optimizer.emplace(module, classifies ? optim::Rule(optim::Sgd{1e-3, 0.9}) : optim::Adam{});
  const auto step = [&](const Tensors&) {
    const Tensor y = module(x);
    if (options.infer) return Tensors{y};
    optimizer->minimize(classifies ? softmax_cross_entropy(y, targets)
                                   : mean_squared_error(y, targets));
    return Tensors{};
  };
  const TracedFunction traced = trace_function(step, {});
  return {options.infer ? fold_constants(traced, {x}, options.bfloat16) : traced, x.dim(0)};
}

}  // namespace

std::vector<std::string_view> network_workloads() {
  std::vector<std::string_view> names(timed_networks.size());
  std::ranges::transform(timed_networks, names.begin(), &NetworkWorkload::name);
  return names;
}

std::optional<TracedWorkload> trace_network_workload(const BenchmarkOptions& options) {
  const auto* workload =
      std::ranges::find(timed_networks, options.workload, &NetworkWorkload::name);
  if (workload == timed_networks.end()) return std::nullopt;
  const int64_t batch = options.batch.value_or(workload->batch);
  const int64_t outputs = workload->classes > 0 ? workload->classes : workload->channels;
  const std::unique_ptr<nn::Module> module =
      workload->name == "separable" ? std::make_unique<nn::Sequential>(separable(outputs))
                                    : make_named_network(workload->name, outputs);
  const Tensor x = randn({batch, workload->channels, workload->side, workload->side}, DType::f32,
                         options.device);
  return trace_step(*module, x, random_targets(*workload, batch, options.device), options);
}

TracedWorkload trace_model_workload(const BenchmarkOptions& options) {
  const Model& model = *options.model;
  Network& network = *model.network;
  const TensorType input = model.input_type(options.batch.value_or(options.infer ? 1 : 128));
  const TensorType output = network.infer_output(input, options.device);
  Shape labels = output.shape;
  labels.erase(labels.begin() + 1);
  const bool classifies =
      model.task->takes("classes") && !model.task->finds_boxes() && output.dim(1) > 1;
  return trace_step(network, randn(input.shape, DType::f32, options.device),
                    classifies ? random_labels(labels, output.dim(1), options.device)
                               : randn(output.shape, DType::f32, options.device),
                    options);
}

}  // namespace convoy::detail
