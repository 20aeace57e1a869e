// Times a step of a network, or an operator with its gradient, on random data that is already on
// the device.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "model/model.hpp"

namespace convoy::detail {

struct BenchmarkOptions {
  std::string workload;
  std::optional<int64_t> batch;
  /// The forward pass alone, in evaluation mode.
  bool infer = false;
  bool profile = false;
  bool bfloat16 = false;
  Device device;
  std::chrono::steady_clock::time_point process_start;
  /// If the workload is a file: what that holds, on the device.
  std::optional<Model> model = {};
};

struct KernelTime {
  std::string node;
  std::string kernel;
  std::string result;
  double milliseconds = 0;
  double floor_ms = 0;
};

struct BenchmarkResult {
  int64_t batch = 0;
  double step_ms = 0;
  double first_step_s = 0;
  /// The plan's arena, and the tensors that it reads and writes.
  double peak_mib = 0;
  /// For an operator alone.
  std::optional<double> floor_ms;
  std::vector<KernelTime> kernels;
};

/// Whether the name is that of a built-in workload.
bool is_workload(std::string_view name);

/// "operators" stands for every operator, and any other name for itself.
std::vector<std::string> workloads_named(std::string_view name);

BenchmarkResult run_benchmark(const BenchmarkOptions& options);

}  // namespace convoy::detail
