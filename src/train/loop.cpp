#include "train/loop.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "base/clock.hpp"
#include "base/errors.hpp"
#include "convoy/ops.hpp"
#include "graph/generator.hpp"
#include "graph/trace.hpp"
#include "ops/state.hpp"
#include "ops/update.hpp"
#include "train/agreement.hpp"

namespace convoy::detail {
namespace {

/// A few steps may overflow by chance; this many in a row will not recover.
constexpr int64_t most_failures_in_a_row = 20;

/// A scalar: 0 before that step, and 1 from it on.
Tensor has_reached(const Tensor& clock, double step) {
  return reshape(clamp01(slice(clock, 0, 1).to(DType::f32) - (step - 1)), {});
}

/// A network with an optimizer of its own.
struct Learner {
  Learner(std::string name, nn::Module& module, const optim::Rule& rule,
          const optim::Limits& limits)
      : name(std::move(name)),
        module(&module),
        optimizer(module, rule, limits),
        peak_rate(std::visit([](const auto& chosen) { return chosen.rate; }, rule)) {}

  /// Empty for the model itself.
  std::string name;
  nn::Module* module;
  optim::Optimizer optimizer;
  double peak_rate;

  /// Adds what a checkpoint must keep. The model's own weights are in its file already.
  void add_state_to(nn::NamedTensors& tensors) {
    const std::string prefix = name.empty() ? "" : name + "/";
    const optim::History history = optimizer.history();
    tensors.push_back({prefix + "updates", history.updates});
    for (size_t i = 0; const nn::NamedTensor& parameter : module->parameters()) {
      for (size_t k = 1; const Tensor& moment : history.moments[i++])
        tensors.push_back({fmt::format("{}moment{}/{}", prefix, k++, parameter.name), moment});
    }
    if (name.empty()) return;
    for (const auto& [key, tensor] : module->state())
      tensors.push_back({fmt::format("{}state/{}", prefix, key), tensor});
  }
};

/// The sums of one loss, on the device, and as they were when the epoch began.
struct LossTally {
  LossTally(std::string name, Device device)
      : name(std::move(name)),
        sums(Tensor::full({TallyStep::entries}, 0, DType::f64, device)),
        at_epoch_start(Tensor::full({TallyStep::entries}, 0, DType::f64)) {}

  /// Empty for the total of the model's losses.
  std::string name;
  Tensor sums, at_epoch_start;

  /// Gives the sums, and the loss's mean over this epoch so far.
  [[nodiscard]] std::pair<std::vector<double>, double> read(bool ends_epoch) const {
    const Tensor on_host = sums.to(Device::cpu());
    const std::vector<double> totals = on_host.to_values<double>();
    const std::vector<double> earlier = at_epoch_start.to_values<double>();
    const auto in_epoch = [&](TallyStep::Entry entry) { return totals[entry] - earlier[entry]; };
    if (ends_epoch) at_epoch_start.assign(on_host);
    return {totals, in_epoch(TallyStep::loss_sum) / in_epoch(TallyStep::finite_steps)};
  }
};

class Loop {
 public:
  Loop(nn::Module& module, Feed& feed, const Objective& objective, const FitOptions& options,
       const Checkpoints& checkpoints)
      : module_(&module),
        feed_(&feed),
        objective_(&objective),
        options_(&options),
        checkpoints_(&checkpoints),
        steps_in_epoch_(feed.sampler().steps_in_epoch()),
        average_(module, options.average_decay),
        tallies_{{"", feed.device()}} {
    learners_.emplace_back("", module, options.optimizer, options.limits);
    for (const auto& [parameter, factor] : objective.rate_factors)
      learners_.front().optimizer.configure(parameter, {.rate_factor = factor});
    for (const auto& [name, network, rule] : objective.auxiliaries)
      learners_.emplace_back(name, *network, rule, optim::Limits{});
    progress_.steps = options.steps > 0 ? options.steps : options.epochs * steps_in_epoch_;
    progress_.epochs = ceil_div(progress_.steps, steps_in_epoch_);
    if (!checkpoints.start) return;
    progress_.step = checkpoints.start->step;
    progress_.seconds = checkpoints.start->seconds;
    if (progress_.step >= progress_.steps) fail("the checkpoint lies beyond the end of its run");
  }

  Progress run() {
    const Communicator& ranks = options_->compile.ranks;
    for (const Learner& learner : learners_) learner.module->set_training(true);
    const TracedFunction traced = trace_step();
    for (const Learner& learner : learners_) learner.module->set_training(false);
    require_same_step(traced.graph, feed_->device(), ranks);
    const std::unique_ptr<Program> step =
        plan_within_memory(traced, options_->compile, options_->batch);
    if (checkpoints_->start) restore(checkpoints_->start->tensors);
    nn::NamedTensors state;
    for (const Learner& learner : learners_)
      std::ranges::copy(learner.module->state(), std::back_inserter(state));
    const std::function<void()> align_state = make_state_aligner(std::move(state), ranks);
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
  TracedFunction trace_step() {
    const FitOptions& options = *options_;
    const SeedScope seeded(options.seed);
    const auto step = [&](const Tensors&) {
      const Tensor clock = make_clock(options.seed, progress_.step, feed_->device());
      Trace::current()->set_clock(clock);
      std::vector<NamedLoss> losses = objective_->losses(feed_->trace_batch());
      for (NamedLoss& loss : losses) {
        if (loss.start > 0)
          loss.value =
              loss.value *
              has_reached(clock, std::round(loss.start * static_cast<double>(progress_.steps)));
      }
      for (Learner& learner : learners_) trace_update(learner, losses, clock);
      if (options.average_decay > 0) average_.update();
      return Tensors{};
    };
    return trace_function(step, {}, options.compile);
  }

  void trace_update(Learner& learner, const std::vector<NamedLoss>& losses, const Tensor& clock) {
    Tensor total;
    for (const NamedLoss& loss : losses) {
      if (loss.learner == learner.name || (loss.is_shared && learner.name.empty()))
        total = total.defined() ? total + loss.value : loss.value;
    }
    const ScheduledRate schedule{learner.peak_rate, progress_.steps, options_->warmup,
                                 options_->decay};
    const Tensor is_finite = learner.optimizer.minimize(total, apply_op(schedule, clock));
    if (learner.name.empty()) apply_op(TallyStep{}, total, is_finite, tallies_.front().sums);
    for (const NamedLoss& loss : losses) {
      if (losses.size() == 1 || loss.learner != learner.name) continue;
      apply_op(TallyStep{}, loss.value, is_finite,
               tallies_.emplace_back(loss.name, feed_->device()).sums);
    }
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
    int64_t failures = 0;
    for (const LossTally& tally : tallies_) {
      const auto [totals, mean] = tally.read(progress_.ends_epoch);
      failures = std::max<int64_t>(failures, std::llround(totals[TallyStep::longest_failures]));
      (tally.name.empty() ? progress_.loss : progress_.losses[tally.name]) = mean;
      if (tally.name.empty())
        progress_.skipped_steps = progress_.step - std::llround(totals[TallyStep::finite_steps]);
    }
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
    nn::NamedTensors tensors;
    for (const LossTally& tally : tallies_) {
      const std::string suffix = tally.name.empty() ? "" : "/" + tally.name;
      tensors.push_back({"tally" + suffix, tally.sums});
      tensors.push_back({"epoch_tally" + suffix, tally.at_epoch_start});
    }
    for (Learner& learner : learners_) learner.add_state_to(tensors);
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
  const Objective* objective_;
  const FitOptions* options_;
  const Checkpoints* checkpoints_;
  int64_t steps_in_epoch_;
  /// The model is the first.
  std::vector<Learner> learners_;
  optim::MovingAverage average_;
  /// The total is the first.
  std::vector<LossTally> tallies_;
  Progress progress_;
  /// Without those before the checkpoint, which another machine may have taken.
  int64_t own_steps_ = 0;
  double own_seconds_ = 0;
};

}  // namespace

Progress run_steps(nn::Module& module, Feed& feed, const Objective& objective,
                   const FitOptions& options, const Checkpoints& checkpoints) {
  return Loop(module, feed, objective, options, checkpoints).run();
}

}  // namespace convoy::detail
