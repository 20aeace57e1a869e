#pragma once

#include "bench/benchmark.hpp"
#include "plan/program.hpp"

namespace convoy::detail {

struct TracedWorkload {
  /// It takes no arguments.
  TracedFunction function;
  int64_t batch = 0;
  /// For an operator: the fewest bytes that it must move.
  std::optional<double> least_bytes = {};
};

/// The options must have a model.
TracedWorkload trace_model_workload(const BenchmarkOptions& options);

// Each gives nothing for a name that is not among its own.
std::vector<std::string_view> network_workloads();
std::optional<TracedWorkload> trace_network_workload(const BenchmarkOptions& options);

std::vector<std::string_view> operator_workloads();
std::optional<TracedWorkload> trace_operator_workload(const BenchmarkOptions& options);

}  // namespace convoy::detail
