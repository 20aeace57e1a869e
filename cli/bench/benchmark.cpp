#include "bench/benchmark.hpp"

#include <algorithm>

#include "base/clock.hpp"
#include "base/errors.hpp"
#include "bench/floors.hpp"
#include "bench/workloads.hpp"
#include "ops/pipeline.hpp"
#include "ops/product.hpp"
#include "train/loop.hpp"

namespace convoy::detail {
namespace {

constexpr std::string_view every_operator = "operators";

std::vector<std::string_view> all_workloads() {
  std::vector<std::string_view> names = network_workloads();
  names.push_back(every_operator);
  std::ranges::copy(operator_workloads(), std::back_inserter(names));
  return names;
}

TracedWorkload trace_workload(const BenchmarkOptions& options) {
  if (options.model) return trace_model_workload(options);
  if (std::optional<TracedWorkload> traced = trace_network_workload(options)) return *traced;
  if (std::optional<TracedWorkload> traced = trace_operator_workload(options)) return *traced;
  fail<UsageError>("unknown workload '{}', and no such file{}", options.workload,
                   suggestion(options.workload, all_workloads()));
}

/// A pointwise program is shown by the names of its formulas.
std::string name_of_work(const Op& op) {
  if (const auto* program = op.as<Pointwise>()) return program->summary();
  if (const auto* pipeline = op.as<Pipeline>()) return pipeline->summary();
  const Product product = Product::of(op);
  return std::string(product.core.name()) +
         (product.program ? "+" + product.program->summary() : "");
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

std::vector<KernelTime> profile(const Plan& plan, Executor& executor, const Ceilings& ceilings) {
  std::vector<std::vector<double>> runs(3);
  std::ranges::generate(runs, [&] { return executor.profile(); });
  std::vector<KernelTime> kernels;
  const Graph& graph = plan.graph();
  for (const Plan::Step& step : plan.steps()) {
    std::vector<double> seconds(runs.size());
    std::ranges::transform(runs, seconds.begin(),
                           [&](const auto& run) { return run[kernels.size()]; });
    const Node& node = graph.nodes()[step.node];
    kernels.push_back({label_of(name_of_work(node.op), node.layer), step.kernel.name,
                       to_string(graph.type(node.outputs.front())), 1e3 * median(seconds),
                       1e3 * ceilings.floor_seconds(graph, node)});
  }
  return kernels;
}

}  // namespace

bool is_workload(std::string_view name) { return std::ranges::count(all_workloads(), name) > 0; }

std::vector<std::string> workloads_named(std::string_view name) {
  if (name != every_operator) return {std::string(name)};
  const std::vector<std::string_view> names = operator_workloads();
  return {names.begin(), names.end()};
}

BenchmarkResult run_benchmark(const BenchmarkOptions& options) {
  const Device device = options.device;
  const TracedWorkload workload = trace_workload(options);
  // Kernels are chosen as they are for training, or for prediction.
  const PlanOptions planning{options.bfloat16, {.deterministic = options.infer, .tune = true}};
  const auto plan = std::make_shared<const Plan>(workload.function.graph, device, planning,
                                                 workload.function.constants);
  require_room(*plan, workload.function, workload.batch);
  const Tensors outputs = plan->allocate_outputs();
  Executor executor(plan);
  executor.bind(workload.function.captured, outputs);
  executor.record();
  const auto run = [&](int steps) {
    const auto start = Clock::now();
    for (int i = 0; i < steps; ++i) executor.run();
    device.synchronize();
    return seconds_since(start) / steps;
  };

  BenchmarkResult result{workload.batch};
  run(1);
  result.first_step_s = seconds_since(options.process_start);
  const double warm = run(3);
  // Each timing on the CPU lasts about 50 ms, if three steps do not take longer.
  const int repeats = device == Device::cpu() ? std::max(3, static_cast<int>(0.05 / warm)) : 20;
  std::vector<double> seconds(9);
  std::ranges::generate(seconds, [&] { return run(repeats); });
  result.step_ms = 1e3 * median(seconds);
  result.peak_mib = static_cast<double>(plan->peak_bytes()) / (1 << 20);
  if (workload.least_bytes)
    result.floor_ms = 1e3 * *workload.least_bytes / measure_bytes_in_second(device);
  if (options.profile) {
    const Ceilings ceilings(device, options.bfloat16 ? DType::bf16 : DType::f32);
    result.kernels = profile(*plan, executor, ceilings);
  }
  return result;
}

}  // namespace convoy::detail
