#include "train/loop.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "base/clock.hpp"
#include "base/errors.hpp"
#include "graph/generator.hpp"
#include "graph/trace.hpp"
#include "ops/state.hpp"
#include "ops/update.hpp"
#include "train/agreement.hpp"
#include "train/fitting.hpp"
#include "train/state_aligner.hpp"

namespace convoy::detail {
namespace {

/// A few steps may overflow by chance; this many in a row will not recover.
constexpr int64_t most_failures_in_a_row = 20;

class Loop {
 public:
  Loop(nn::Module& module, Feed& feed, const FitOptions& options, const Checkpoints& checkpoints)
      : module_(&module),
        feed_(&feed),
        options_(&options),
        checkpoints_(&checkpoints),
        steps_in_epoch_(feed.sampler().steps_in_epoch()),
        optimizer_(module, options.optimizer, options.limits),
        average_(module, options.average_decay),
        tally_(Tensor::full({TallyStep::entries}, 0, DType::f64, feed.device())),
        tally_at_epoch_start_(tally_.to(Device::cpu()).clone()) {
    progress_.steps = options.steps > 0 ? options.steps : options.epochs * steps_in_epoch_;
    progress_.epochs = ceil_div(progress_.steps, steps_in_epoch_);
    if (!checkpoints.start) return;
    progress_.step = checkpoints.start->step;
    progress_.seconds = checkpoints.start->seconds;
    if (progress_.step >= progress_.steps) fail("the checkpoint lies beyond the end of its run");
  }

  Progress run(const Objective& objective) {
    const Communicator& ranks = options_->compile.ranks;
    module_->set_training(true);
    const TracedFunction traced = trace_step(objective);
    module_->set_training(false);
    require_same_step(traced.graph, feed_->device(), ranks);
    const std::unique_ptr<Program> step =
        plan_within_memory(traced, options_->compile, options_->batch);
    if (checkpoints_->start) restore(checkpoints_->start->tensors);
    const std::function<void()> align_state = make_state_aligner(*module_, ranks);
    align_state();
    checkpoints_->on_planned();

    Clock::time_point last_kept = Clock::now();
    // The host waits for the device only between bursts of steps, which last about a tenth of a
    // second.
    for (int64_t burst = 1; burst > 0;) {
      take_steps(*step, burst);
      if (progress_.ends_epoch && options_->compile.local_batch_norm) align_state();
      const bool goes_on = !options_->callback || options_->callback(progress_);
      burst = next_burst(goes_on);
      if (progress_.step == progress_.steps) break;
      const bool is_due = seconds_since(last_kept) >= checkpoints_->seconds ||
                          (own_steps_ == 1 && checkpoints_->keeps_at_once);
      if (checkpoints_->keep && (burst == 0 || is_due)) {
        checkpoints_->keep({progress_.step, progress_.seconds, own_tensors()});
        last_kept = Clock::now();
      }
    }
    if (options_->average_decay > 0) average_.apply();
    align_state();
    return progress_;
  }

 private:
  TracedFunction trace_step(const Objective& objective) {
    const FitOptions& options = *options_;
    const SeedScope seeded(options.seed);
    const double peak = std::visit([](const auto& rule) { return rule.rate; }, options.optimizer);
    const ScheduledRate schedule{peak, progress_.steps, options.warmup, options.decay};
    const auto step = [&](const Tensors&) {
      const Tensor clock = make_clock(options.seed, progress_.step, feed_->device());
      Trace::current()->set_clock(clock);
      const Tensor loss = objective(feed_->trace_batch());
      apply_op(TallyStep{}, loss, optimizer_.minimize(loss, apply_op(schedule, clock)), tally_);
      if (options.average_decay > 0) average_.update();
      return Tensors{};
    };
    return trace_function(step, {}, options.compile);
  }

  /// A burst ends with its epoch.
  void take_steps(Program& step, int64_t burst) {
    const Clock::time_point start = Clock::now();
    progress_.epoch = progress_.step / steps_in_epoch_ + 1;
    const int64_t epoch_end = std::min(progress_.epoch * steps_in_epoch_, progress_.steps);
    for (const int64_t end = std::min(progress_.step + burst, epoch_end); progress_.step < end;
         ++progress_.step, ++own_steps_) {
      feed_->prepare(options_->seed, progress_.step);
      step.run();
    }
    progress_.ends_epoch = progress_.step == epoch_end;
    read_tally();
    const double seconds = seconds_since(start);
    progress_.seconds += seconds;
    own_seconds_ += seconds;
  }

  void read_tally() {
    const Tensor on_host = tally_.to(Device::cpu());
    const std::vector<double> totals = on_host.to_values<double>();
    const std::vector<double> earlier = tally_at_epoch_start_.to_values<double>();
    const auto in_epoch = [&](TallyStep::Entry entry) { return totals[entry] - earlier[entry]; };
    progress_.loss = in_epoch(TallyStep::loss_sum) / in_epoch(TallyStep::finite_steps);
    progress_.skipped_steps = progress_.step - std::llround(totals[TallyStep::finite_steps]);
    if (progress_.ends_epoch) tally_at_epoch_start_.assign(on_host);

    const int64_t failures = std::llround(totals[TallyStep::longest_failures]);
    if (failures >= std::min(most_failures_in_a_row, ceil_div(progress_.steps, 2))) {
      fail(
          "training diverged: by step {}, the loss or the gradients were not finite {} times in a "
          "row; try a lower learning rate",
          progress_.step, failures);
    }
  }

  /// How many steps to take before the host next looks; none ends the run. Every rank must stop at
  /// the same step, so the least of their wishes holds.
  [[nodiscard]] int64_t next_burst(bool goes_on) const {
    const double steps_in_second = static_cast<double>(own_steps_) / own_seconds_;
    const int64_t wanted =
        goes_on ? std::clamp<int64_t>(std::llround(steps_in_second / 10), 1, 4 * own_steps_) : 0;
    return std::ranges::min(gather_values(options_->compile.ranks, "progress", wanted));
  }

  /// Once the step is traced.
  nn::NamedTensors own_tensors() {
    const optim::History history = optimizer_.history();
    nn::NamedTensors tensors{{"tally", tally_}, {"epoch_tally", tally_at_epoch_start_}};
    tensors.push_back({"updates", history.updates});
    for (size_t i = 0; const nn::NamedTensor& parameter : module_->parameters()) {
      for (size_t k = 1; const Tensor& moment : history.moments[i++])
        tensors.push_back({fmt::format("moment{}/{}", k++, parameter.name), moment});
    }
    const Tensors sums = average_.history();
    if (sums.empty()) return tensors;
    for (size_t i = 0; const auto& [name, tensor] : module_->state()) {
      if (is_float(tensor.dtype())) tensors.push_back({"average/" + name, sums[i++]});
    }
    tensors.push_back({"average_divisor", sums.back()});
    return tensors;
  }

  void restore(const nn::NamedTensors& kept) {
    for (const auto& [name, tensor] : own_tensors()) {
      const auto found = std::ranges::find(kept, name, &nn::NamedTensor::name);
      if (found == kept.end() || type_of(found->tensor) != type_of(tensor))
        fail("the checkpoint is damaged: it has no {} of {}", name, type_of(tensor));
      tensor.assign(found->tensor.to(tensor.device()));
    }
  }

  nn::Module* module_;
  Feed* feed_;
  const FitOptions* options_;
  const Checkpoints* checkpoints_;
  int64_t steps_in_epoch_;
  optim::Optimizer optimizer_;
  optim::MovingAverage average_;
  Tensor tally_;
  /// On the host.
  Tensor tally_at_epoch_start_;
  Progress progress_;
  /// Without those before the checkpoint, which another machine may have taken.
  int64_t own_steps_ = 0;
  double own_seconds_ = 0;
};

}  // namespace

Progress run_steps(nn::Module& module, Feed& feed, const Objective& objective,
                   const FitOptions& options, const Checkpoints& checkpoints) {
  return Loop(module, feed, options, checkpoints).run(objective);
}

}  // namespace convoy::detail
