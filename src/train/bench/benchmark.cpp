#include "train/benchmark.hpp"

#include <algorithm>

#include "convoy/ops.hpp"
#include "convoy/optim.hpp"
#include "graph/errors.hpp"
#include "graph/generator.hpp"
#include "nn/named_networks.hpp"
#include "plan/constants.hpp"

namespace convoy::detail {
namespace {

using Clock = std::chrono::steady_clock;

/// bench/models.py has the same table for PyTorch.
struct Workload {
  std::string_view name;
  int64_t batch, channels, side;
  /// Zero for a network that doubles a picture, and trains on its squared error with Adam.
  int64_t classes;
};

constexpr auto workloads = std::to_array<Workload>({
    {"mlp", 128, 1, 28, 10},
    {"lenet", 128, 1, 28, 10},
    {"small", 128, 1, 28, 10},
    {"speednet", 1024, 3, 32, 10},
    {"espcn", 64, 3, 64, 0},
    {"alexnet", 256, 3, 227, 1000},
    {"resnet18", 256, 3, 224, 1000},
    {"resnet50", 256, 3, 224, 1000},
});

const Workload& workload_named(std::string_view name) {
  const auto* found = std::ranges::find(workloads, name, &Workload::name);
  if (found != workloads.end()) return *found;
  std::vector<std::string_view> names(workloads.size());
  std::ranges::transform(workloads, names.begin(), &Workload::name);
  fail<UsageError>("unknown workload '{}'{}", name, suggestion(name, names));
}

Tensor random_labels(int64_t count, int64_t classes, Device device) {
  const Draws draws = next_draws();
  std::vector<int64_t> labels(count);
  for (int64_t i = 0; i < count; ++i) labels[i] = below(draws.words(i)[0], classes);
  return Tensor::from_values({count}, labels, device);
}

TracedFunction trace_workload(const Workload& workload, int64_t batch,
                              const BenchmarkOptions& options) {
  const bool classifies = workload.classes > 0;
  const auto module =
      make_named_network(workload.name, classifies ? workload.classes : workload.channels);
  module->set_training(!options.infer);
  optim::Optimizer optimizer(*module,
                             classifies ? optim::Rule(optim::Sgd{1e-3, 0.9}) : optim::Adam{});
  const auto pictures = [&](int64_t side) {
    return randn({batch, workload.channels, side, side}, DType::f32, options.device);
  };
  const Tensor x = pictures(workload.side);
  const Tensor targets = classifies ? random_labels(batch, workload.classes, options.device)
                                    : pictures(2 * workload.side);
  const auto step = [&](const Tensors&) {
    const Tensor y = (*module)(x);
    if (options.infer) return Tensors{y};
    optimizer.minimize(classifies ? softmax_cross_entropy(y, targets)
                                  : mean_squared_error(y, targets));
    return Tensors{};
  };
  const TracedFunction traced = trace_function(step, {});
  return options.infer ? fold_constants(traced, {x}) : traced;
}

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

constexpr int rounds = 9;

std::vector<KernelTime> profile(Program& step) {
  std::vector<std::vector<double>> runs(rounds);
  std::ranges::generate(runs, [&] { return step.profile(); });
  std::vector<KernelTime> kernels;
  const Graph& graph = step.plan().graph();
  for (const Plan::Step& planned : step.plan().steps()) {
    std::vector<double> seconds(rounds);
    std::ranges::transform(runs, seconds.begin(),
                           [&](const auto& run) { return run[kernels.size()]; });
    const Node& node = graph.nodes()[planned.node];
    kernels.push_back({node.label(), planned.kernel.name,
                       to_string(graph.type(node.outputs.front())), 1e3 * median(seconds)});
  }
  return kernels;
}

}  // namespace

BenchmarkResult run_benchmark(const BenchmarkOptions& options) {
  const Workload& workload = workload_named(options.workload);
  BenchmarkResult result{options.batch.value_or(workload.batch)};
  Program step(trace_workload(workload, result.batch, options), {options.bfloat16, {.tune = true}});
  const auto run = [&](int steps) {
    const auto start = Clock::now();
    for (int i = 0; i < steps; ++i) step.run();
    options.device.synchronize();
    return seconds_since(start) / steps;
  };
  run(1);
  result.first_step_s = seconds_since(options.process_start);
  run(3);
  std::vector<double> seconds(rounds);
  std::ranges::generate(seconds, [&] { return run(options.device == Device::cpu() ? 3 : 20); });
  result.step_ms = 1e3 * median(seconds);
  result.peak_mib = static_cast<double>(step.peak_bytes()) / (1 << 20);
  if (options.profile) result.kernels = profile(step);
  return result;
}

}  // namespace convoy::detail
