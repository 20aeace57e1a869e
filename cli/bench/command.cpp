#include "base/errors.hpp"
#include "bench/benchmark.hpp"
#include "commands.hpp"
#include "printing.hpp"
#include "settings/settings.hpp"

namespace convoy::detail::cli {

namespace {

void print_timing_as_json(const BenchmarkOptions& options, const BenchmarkResult& result) {
  Json json{{"workload", options.workload},
            {"device", to_string(options.device)},
            {"batch", result.batch},
            {"step_ms", result.step_ms},
            {"first_step_s", result.first_step_s},
            {"peak_mib", result.peak_mib}};
  if (result.floor_ms) json["floor_ms"] = *result.floor_ms;
  for (const KernelTime& time : result.kernels) {
    json["kernels"].push_back({{"node", time.node},
                               {"kernel", time.kernel},
                               {"result", time.result},
                               {"ms", time.milliseconds},
                               {"floor_ms", time.floor_ms}});
  }
  fmt::print("{}", json_line(json));
}

void print_timing(const BenchmarkOptions& options, const BenchmarkResult& result) {
  for (const KernelTime& time : result.kernels) {
    fmt::print("{:9.4f} ms {:+9.4f} over its floor  {:<42} {:<24} {}\n", time.milliseconds,
               time.milliseconds - time.floor_ms, time.node, time.result, time.kernel);
  }
  fmt::print("{} at batch {} on {}: {:.4g} ms a step, ", options.workload, result.batch,
             options.device, result.step_ms);
  if (result.floor_ms) {
    fmt::print("{:.2f} times its floor\n", result.step_ms / *result.floor_ms);
  } else {
    fmt::print("the first after {:.3f} s, in {:.1f} MiB\n", result.first_step_s, result.peak_mib);
  }
}

}  // namespace

void bench(const BenchFlags& flags, const CommonFlags& common) {
  const Choices settings = Choices::read(flags.settings);
  const Device device = choose_device(common);
  const bool bfloat16 = uses_bfloat16(settings.precision, device);
  std::optional<Model> model;
  if (std::error_code absent;
      !is_workload(flags.workload) && exists(Path(flags.workload), absent)) {
    // Random data needs no normalization, so what a file leaves unsaid about that does not matter.
    Warnings ignored;
    model = open_model(flags.workload, settings, device, ignored, Purpose::training);
    if (flags.infer && device == Device::cpu()) model->network->pack_weights();
  } else if (settings.size) {
    fail<UsageError>("--size is only for a model's file");
  }
  for (const std::string& workload : workloads_named(flags.workload)) {
    const BenchmarkOptions options{workload, flags.batch, flags.infer,         flags.profile,
                                   bfloat16, device,      flags.process_start, model};
    (common.json ? print_timing_as_json : print_timing)(options, run_benchmark(options));
  }
}

}  // namespace convoy::detail::cli
