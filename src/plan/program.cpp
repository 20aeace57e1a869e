#include "plan/program.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "graph/trace.hpp"
#include "ops/collective.hpp"
#include "ops/state.hpp"
#include "plan/patterns.hpp"

namespace convoy::detail {
namespace {

void copy_elements(const Tensor& to, const Tensor& from) {
  backend_of(to.device()).copy(address_of(to), address_of(from), type_of(to).bytes());
}

}  // namespace

TracedFunction trace_function(const Body& body, const Tensors& arguments,
                              const CompileOptions& options) {
  Trace trace(Trace::Purpose::run, {options.ranks, options.local_batch_norm});
  Tensors symbols;
  for (const Tensor& argument : arguments) {
    symbols.push_back(trace.add_argument(type_of(argument), argument.device()));
  }
  const Tensors results = body(symbols);
  commit_deferred_writes();
  if (trace.used_clock().defined()) apply_op(AdvanceClock{}, trace.used_clock());
  for (const Tensor& result : results) trace.graph().add_output(trace.value_of(result));

  Tensors captured;
  for (const Trace::Capture& capture : trace.captures()) captured.push_back(capture.tensor);
  return {std::move(trace.graph()), std::move(captured), trace.device()};
}

void require_same_sums(const Graph& graph, const Communicator& ranks) {
  if (ranks.size() == 1) return;
  std::string text;
  for (int64_t sums = 0; const Node& node : graph.nodes()) {
    if (node.op.as<StartSum>())
      text += fmt::format("sum {} of {}\n", ++sums, fmt::join(graph.types(node.inputs), ", "));
  }
  require_same(ranks, "sums to exchange", text);
}

PlanOptions plan_options(const CompileOptions& options, bool tune) {
  return {options.bfloat16, {.deterministic = options.deterministic, .tune = tune}, options.ranks};
}

Program::Program(const TracedFunction& function, const PlanOptions& options)
    : plan_(std::make_shared<Plan>(function.graph, function.device, options, function.constants)),
      captured_(function.captured),
      records_(backend_of(function.device).gains_from_recording()),
      writes_state_(std::ranges::any_of(plan_->graph().nodes(), writes_state)) {}

void Program::bind(Runner& runner, const Tensors& arguments, const Tensors& results) const {
  Tensors inputs = arguments;
  inputs.insert(inputs.end(), captured_.begin(), captured_.end());
  runner.executor.bind(inputs, results);
}

std::unique_ptr<Program::Runner> Program::borrow_runner() {
  if (const std::scoped_lock lock(mutex_); !idle_runners_.empty()) {
    std::unique_ptr<Runner> runner = std::move(idle_runners_.back());
    idle_runners_.pop_back();
    return runner;
  }
  auto runner = std::make_unique<Runner>(Runner{Executor(plan_), {}, {}});
  const Graph& graph = plan_->graph();
  const size_t arguments = graph.inputs().size() - captured_.size();
  if (!records_ && arguments + graph.outputs().size() > 0) return runner;

  for (size_t i = 0; i < arguments; ++i) {
    runner->arguments.push_back(allocate_tensor(graph.type(graph.inputs()[i]), plan_->device()));
  }
  runner->results = plan_->allocate_outputs();
  bind(*runner, runner->arguments, runner->results);
  if (records_) runner->executor.record();
  return runner;
}

Tensors Program::run(const Tensors& arguments) {
  std::unique_lock turn(state_mutex_, std::defer_lock);
  if (writes_state_) turn.lock();
  std::unique_ptr<Runner> runner = borrow_runner();
  Tensors results = plan_->allocate_outputs();
  if (records_) {
    for (size_t i = 0; i < arguments.size(); ++i) copy_elements(runner->arguments[i], arguments[i]);
    runner->executor.run();
    for (size_t i = 0; i < results.size(); ++i) copy_elements(results[i], runner->results[i]);
  } else {
    if (!arguments.empty() || !results.empty()) bind(*runner, arguments, results);
    runner->executor.run();
  }
  const std::scoped_lock lock(mutex_);
  idle_runners_.push_back(std::move(runner));
  return results;
}

}  // namespace convoy::detail
