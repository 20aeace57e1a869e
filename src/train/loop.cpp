#include "train/loop.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "graph/errors.hpp"
#include "graph/generator.hpp"
#include "graph/trace.hpp"
#include "ops/state.hpp"
#include "ops/update.hpp"
#include "plan/program.hpp"
#include "train/agreement.hpp"
#include "train/state_aligner.hpp"

namespace convoy::detail {
namespace {

using Clock = std::chrono::steady_clock;

/// A few steps may overflow by chance; this many in a row will not recover.
constexpr int64_t most_failures_in_a_row = 20;

TracedFunction trace_step(nn::Module& module, Feed& feed, const Objective& objective,
                          const FitOptions& options, int64_t steps, const Tensor& tally,
                          optim::MovingAverage& average) {
  const SeedScope seeded(options.seed);
  // The traced function keeps the optimizer's tensors alive.
  optim::Optimizer optimizer(module, options.optimizer, options.limits);
  const double peak = std::visit([](const auto& rule) { return rule.rate; }, options.optimizer);
  const auto step = [&](const Tensors&) {
    const Tensor clock = make_clock(options.seed, 0, feed.device());
    Trace::current()->set_clock(clock);
    const Tensor loss = objective(feed.trace_batch());
    const Tensor rate = apply_op(ScheduledRate{peak, steps, options.warmup, options.decay}, clock);
    apply_op(TallyStep{}, loss, optimizer.minimize(loss, rate), tally);
    if (options.average_decay > 0) average.update();
    return Tensors{};
  };
  return trace_function(step, {}, options.compile);
}

/// How many steps to take before the host next looks; none ends the run. Every rank must stop at
/// the same step, so the least of their wishes holds.
int64_t next_burst(const Progress& progress, bool goes_on, const Communicator& ranks) {
  const double steps_in_second = static_cast<double>(progress.step) / progress.seconds;
  const int64_t wanted =
      goes_on ? std::clamp<int64_t>(std::llround(steps_in_second / 10), 1, 4 * progress.step) : 0;
  return std::ranges::min(gather_values(ranks, "progress", wanted));
}

}  // namespace

Progress run_steps(nn::Module& module, Feed& feed, const Objective& objective,
                   const FitOptions& options) {
  const int64_t steps_in_epoch = feed.sampler().steps_in_epoch();
  Progress progress{.steps = options.steps > 0 ? options.steps : options.epochs * steps_in_epoch};
  progress.epochs = ceil_div(progress.steps, steps_in_epoch);
  const Tensor tally = Tensor::full({TallyStep::entries}, 0, DType::f64, feed.device());
  optim::MovingAverage average(module, options.average_decay);
  module.set_training(true);
  const TracedFunction traced =
      trace_step(module, feed, objective, options, progress.steps, tally, average);
  module.set_training(false);
  const Communicator& ranks = options.compile.ranks;
  require_same_step(traced.graph, feed.device(), ranks);
  Program step(traced, plan_options(options.compile, true));
  const std::function<void()> align_state = make_state_aligner(module, ranks);
  align_state();

  std::vector<double> at_epoch_start(TallyStep::entries);
  Clock::time_point start = Clock::now();
  // The host waits for the device only between bursts of steps, which last about a tenth of a
  // second.
  for (int64_t burst = 1; burst > 0 && progress.step < progress.steps;) {
    progress.epoch = progress.step / steps_in_epoch + 1;
    const int64_t epoch_end = std::min(progress.epoch * steps_in_epoch, progress.steps);
    for (const int64_t end = std::min(progress.step + burst, epoch_end); progress.step < end;
         ++progress.step) {
      feed.prepare(options.seed, progress.step);
      step.run();
    }
    const std::vector<double> totals = tally.to_values<double>();
    const auto in_epoch = [&](TallyStep::Entry entry) {
      return totals[entry] - at_epoch_start[entry];
    };
    progress.seconds = std::chrono::duration<double>(Clock::now() - start).count();
    progress.loss = in_epoch(TallyStep::loss_sum) / in_epoch(TallyStep::finite_steps);
    progress.skipped_steps = progress.step - std::llround(totals[TallyStep::finite_steps]);
    progress.ends_epoch = progress.step == epoch_end;
    if (progress.ends_epoch) at_epoch_start = totals;

    const int64_t failures = std::llround(totals[TallyStep::longest_failures]);
    if (failures >= std::min(most_failures_in_a_row, ceil_div(progress.steps, 2))) {
      fail(
          "training diverged: by step {}, the loss or the gradients were not finite {} times in a "
          "row; try a lower learning rate",
          progress.step, failures);
    }
    const Clock::time_point paused = Clock::now();
    if (progress.ends_epoch && options.compile.local_batch_norm) align_state();
    const bool goes_on = !options.callback || options.callback(progress);
    burst = next_burst(progress, goes_on, ranks);
    start += Clock::now() - paused;
  }
  if (options.average_decay > 0) average.apply();
  align_state();
  return progress;
}

}  // namespace convoy::detail
