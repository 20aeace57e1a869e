// The training loop. One step, from choosing the batch to counting its loss, is one program.
#include "convoy/fit.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "convoy/ops.hpp"
#include "graph/errors.hpp"
#include "graph/generator.hpp"
#include "graph/trace.hpp"
#include "ops/sampling.hpp"
#include "ops/state.hpp"
#include "ops/update.hpp"
#include "plan/program.hpp"

namespace convoy {

using namespace detail;

namespace {

/// A few steps may overflow by chance; this many in a row will not recover.
constexpr int64_t most_failures_in_a_row = 20;

struct RunLength {
  int64_t batch;
  int64_t steps_in_epoch;
  int64_t steps;
};

RunLength length_of(const Dataset& data, const FitOptions& options) {
  if (!data.inputs.defined() || !data.targets.defined())
    fail<UsageError>("fit: the data set needs inputs and targets");
  const int64_t samples = data.inputs.dim(0);
  if (samples == 0 || data.targets.dim(0) != samples) {
    fail<ShapeError>("fit: inputs {} and targets {} must have the same samples, and at least one",
                     type_of(data.inputs), type_of(data.targets));
  }
  constexpr int64_t most_epochs = 1'000'000'000;
  if (options.batch < 1 || options.steps < 0 || options.epochs < 1 ||
      options.epochs > most_epochs) {
    fail<UsageError>("fit: the batch and the length of the run must be positive");
  }
  if (!(options.warmup >= 0 && options.warmup <= 1)) {
    fail<UsageError>("fit: the warm-up must be from 0 to 1, not {}", options.warmup);
  }
  const int64_t batch = std::min(options.batch, samples);
  return {batch, samples / batch,
          options.steps > 0 ? options.steps : options.epochs * (samples / batch)};
}

TracedFunction trace_step(nn::Module& module, const Dataset& data, const Loss& loss,
                          const FitOptions& options, const RunLength& length, const Tensor& tally,
                          optim::MovingAverage& average) {
  const SeedScope seeded(options.seed);
  // The traced function keeps the optimizer's tensors alive.
  optim::Optimizer optimizer(module, options.optimizer, options.limits);
  const double peak = std::visit([](const auto& rule) { return rule.rate; }, options.optimizer);
  const auto step = [&](const Tensors&) {
    Trace& trace = *Trace::current();
    const Tensor clock = make_clock(options.seed, 0, data.inputs.device());
    trace.set_clock(clock);
    const Tensor indices =
        apply_op(SampleOrder{data.inputs.dim(0), length.batch, trace.next_stream()}, clock);
    const Tensor inputs = apply_op(TakeRows{}, data.inputs, indices);
    const Tensor targets = apply_op(TakeRows{}, data.targets, indices);
    const Tensor value = loss(module(data.transform ? data.transform(inputs) : inputs), targets);
    const Tensor rate =
        apply_op(ScheduledRate{peak, length.steps, options.warmup, options.decay}, clock);
    apply_op(TallyStep{}, value, optimizer.minimize(value, rate), tally);
    if (options.average_decay > 0) average.update();
    return Tensors{};
  };
  return trace_function(step, {});
}

}  // namespace

Progress fit(nn::Module& module, const Dataset& data, const Loss& loss, const FitOptions& options) {
  const RunLength length = length_of(data, options);
  const Tensor tally = Tensor::full({TallyStep::entries}, 0, DType::f64, data.inputs.device());
  optim::MovingAverage average(module, options.average_decay);
  module.set_training(true);
  Program step(
      trace_step(module, data, loss, options, length, tally, average),
      {options.compile.bfloat16, {.deterministic = options.compile.deterministic, .tune = true}});
  module.set_training(false);

  Progress progress{.steps = length.steps, .epochs = ceil_div(length.steps, length.steps_in_epoch)};
  std::vector<double> at_epoch_start(TallyStep::entries);
  const auto start = std::chrono::steady_clock::now();
  // The host waits for the device only between bursts of steps, which last about a tenth of a
  // second.
  for (int64_t burst = 1; progress.step < length.steps;) {
    progress.epoch = progress.step / length.steps_in_epoch + 1;
    const int64_t epoch_end = std::min(progress.epoch * length.steps_in_epoch, length.steps);
    for (const int64_t end = std::min(progress.step + burst, epoch_end); progress.step < end;
         ++progress.step) {
      step.run();
    }
    const std::vector<double> totals = tally.to_values<double>();
    const auto in_epoch = [&](TallyStep::Entry entry) {
      return totals[entry] - at_epoch_start[entry];
    };
    progress.seconds =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    progress.loss = in_epoch(TallyStep::loss_sum) / in_epoch(TallyStep::finite_steps);
    progress.skipped_steps = progress.step - std::llround(totals[TallyStep::finite_steps]);
    progress.ends_epoch = progress.step == epoch_end;
    if (progress.ends_epoch) at_epoch_start = totals;

    const int64_t failures = std::llround(totals[TallyStep::longest_failures]);
    if (failures >= std::min(most_failures_in_a_row, ceil_div(length.steps, 2))) {
      fail(
          "training diverged: by step {}, the loss or the gradients were not finite {} times in a "
          "row; try a lower learning rate",
          progress.step, failures);
    }
    if (options.callback && !options.callback(progress)) break;
    const double steps_in_second = static_cast<double>(progress.step) / progress.seconds;
    burst = std::clamp<int64_t>(std::llround(steps_in_second / 10), 1, 4 * progress.step);
  }
  if (options.average_decay > 0) average.apply();
  return progress;
}

Tensor predict(nn::Module& module, const Dataset& data, int64_t batch) {
  if (batch < 1) fail<UsageError>("predict: the batch must be positive, not {}", batch);
  const auto forward =
      compile([&](const Tensor& x) { return module(data.transform ? data.transform(x) : x); });
  const int64_t samples = data.inputs.dim(0);
  Tensors outputs;
  for (int64_t first = 0; first < samples || outputs.empty(); first += batch) {
    outputs.push_back(
        forward(slice(data.inputs, 0, first, first + std::min(batch, samples - first))));
  }
  return concat(outputs, 0);
}

}  // namespace convoy
