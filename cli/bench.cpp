#include "commands.hpp"
#include "graph/errors.hpp"
#include "json_output.hpp"
#include "train/benchmark.hpp"
#include "train/settings.hpp"

namespace convoy::cli {

using namespace detail;

void bench(const BenchFlags& flags, const CommonFlags& common) {
  const auto settings = read_attributes<Settings>(flags.settings.values);
  const Device device = choose_device(common);
  const bool bfloat16 = uses_bfloat16(settings.precision, device);
  const BenchmarkResult result =
      run_benchmark({flags.workload, flags.batch, flags.infer, flags.profile, bfloat16, device,
                     flags.process_start});

  if (common.json) {
    Json json{{"workload", flags.workload},
              {"device", to_string(device)},
              {"batch", result.batch},
              {"step_ms", result.step_ms},
              {"first_step_s", result.first_step_s},
              {"peak_mib", result.peak_mib}};
    for (const KernelTime& time : result.kernels) {
      json["kernels"].push_back({{"node", time.node},
                                 {"kernel", time.kernel},
                                 {"result", time.result},
                                 {"ms", time.milliseconds}});
    }
    return fmt::print("{}", json_line(json));
  }
  for (const KernelTime& time : result.kernels) {
    fmt::print("{:9.4f} ms  {:<42} {:<24} {}\n", time.milliseconds, time.node, time.result,
               time.kernel);
  }
  fmt::print("{} at batch {} on {}: {:.4g} ms a step, the first after {:.2f} s, in {:.0f} MiB\n",
             flags.workload, result.batch, device, result.step_ms, result.first_step_s,
             result.peak_mib);
}

}  // namespace convoy::cli
