#include "plan/executor.hpp"

#include <algorithm>

#include "graph/host_threads.hpp"
#include "graph/tensor_data.hpp"

namespace convoy::detail {
namespace {

/// The kernels of a smaller plan work alone.
bool gains_from_keeping_threads(const Plan& plan) {
  constexpr int64_t least_bytes = 128 << 10;
  return plan.device() == Device::cpu() && plan.steps().size() > 1 &&
         plan.peak_bytes() >= least_bytes;
}

}  // namespace

Executor::Executor(const std::shared_ptr<const Plan>& plan)
    : Executor(plan, backend_of(plan->device()).allocate(plan->arena_bytes())) {}

Executor::Executor(std::shared_ptr<const Plan> plan, std::shared_ptr<void> arena)
    : plan_(std::move(plan)),
      backend_(&backend_of(plan_->device())),
      arena_(std::move(arena)),
      addresses_(plan_->steps().size()),
      keeps_threads_(gains_from_keeping_threads(*plan_)) {}

void Executor::bind(const Tensors& inputs, const Tensors& outputs) {
  const auto resolve = [&](const Plan::Place& place) -> void* {
    if (place.base == Plan::Place::Base::input) return address_of(inputs[place.position]);
    if (place.base == Plan::Place::Base::output) return address_of(outputs[place.position]);
    return static_cast<std::byte*>(arena_.get()) + place.position;
  };
  for (size_t i = 0; i < addresses_.size(); ++i) {
    addresses_[i].clear();
    for (const Plan::Place& place : plan_->steps()[i].operands) {
      addresses_[i].push_back(resolve(place));
    }
  }
  replay_ = nullptr;
}

void Executor::record() {
  const std::unique_ptr<Branch> branch = backend_->make_branch();
  replay_ =
      backend_->record([this, branch = branch.get()](Stream stream) { enqueue(stream, branch); });
}

void Executor::run() {
  if (!replay_) return run_on(backend_->stream());
  replay_();
  raise_fault(backend_->fault());
}

void Executor::run_on(Stream stream) {
  enqueue(stream, nullptr);
  raise_fault(backend_->fault());
}

std::vector<double> Executor::profile() {
  // Starting and timing a recording takes longer than a small kernel, so those are repeated.
  constexpr double long_enough = 200e-6;
  std::vector<double> seconds(addresses_.size());
  for (size_t i = 0; i < seconds.size(); ++i) {
    const auto time = [&](int repeats) {
      return backend_->time([&](Stream stream) {
        for (int k = 0; k < repeats; ++k) enqueue_step(i, stream);
      }) / repeats;
    };
    seconds[i] = time(1);
    const auto repeats = static_cast<int>(std::min(long_enough / seconds[i], 50.0));
    if (repeats >= 8) seconds[i] = time(repeats);
  }
  return seconds;
}

void Executor::enqueue(Stream stream, Branch* branch) const {
  if (keeps_threads_) return run_with_threads_kept();
  for (size_t i = 0; i < addresses_.size(); ++i) {
    const Plan::Step& step = plan_->steps()[i];
    if (branch && step.joins) branch->join(stream);
    enqueue_step(i, branch && step.is_aside ? branch->fork(stream) : stream);
  }
  if (branch) branch->join(stream);
}

void Executor::run_with_threads_kept() const {
  const std::vector<Plan::Step>& steps = plan_->steps();
  const auto can_join = [&](size_t i) {
    return i < steps.size() && !steps[i].kernel.starts_threads;
  };
  for (size_t i = 0; i < steps.size();) {
    if (can_join(i) && can_join(i + 1)) {
      keep_host_threads([&] {
        while (can_join(i)) enqueue_step(i++, nullptr);
      });
    } else {
      enqueue_step(i++, nullptr);
    }
  }
}

void Executor::enqueue_step(size_t index, Stream stream) const {
  const Plan::Step& step = plan_->steps()[index];
  void* const* inputs = addresses_[index].data();
  step.kernel.run({inputs, inputs + plan_->graph().nodes()[step.node].inputs.size(),
                   static_cast<std::byte*>(arena_.get()) + step.workspace_offset, stream,
                   &backend_->fault()});
}

Tensors run_once(const std::shared_ptr<const Plan>& plan, const Tensors& inputs) {
  Tensors outputs = plan->allocate_outputs();
  Executor executor(plan);
  executor.bind(inputs, outputs);
  executor.run();
  return outputs;
}

}  // namespace convoy::detail
