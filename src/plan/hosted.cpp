#include "plan/hosted.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/errors.hpp"
#include "graph/trace.hpp"
#include "plan/executor.hpp"
#include "plan/program.hpp"

namespace convoy::detail {
namespace {

Tensors add_arguments(Trace& trace, const Types& types, Device device) {
  Tensors arguments;
  for (const TensorType& type : types) arguments.push_back(trace.add_argument(type, device));
  return arguments;
}

Tensors captured_by(const Trace& trace) {
  Tensors captured;
  for (const Trace::Capture& capture : trace.captures()) captured.push_back(capture.tensor);
  return captured;
}

std::shared_ptr<void> unowned(void* memory) { return {std::shared_ptr<void>(), memory}; }

Tensors tensors_at(std::span<void* const> addresses, const Plan& plan, const ValueIds& values) {
  Tensors tensors;
  for (size_t i = 0; void* address : addresses) {
    tensors.push_back(
        tensor_with({plan.graph().type(values.at(i++)), plan.device(), unowned(address)}));
  }
  return tensors;
}

/// The part of a graph from its node `first` on, with the given values as its inputs.
Graph later_part(const Graph& whole, size_t first, const ValueIds& inputs) {
  Graph part;
  std::map<ValueId, ValueId> translated;
  for (const ValueId input : inputs) translated[input] = part.add_input(whole.type(input));
  for (const Node& node : std::span(whole.nodes()).subspan(first)) {
    ValueIds operands;
    for (const ValueId input : node.inputs) operands.push_back(translated.at(input));
    for (size_t i = 0; const ValueId output : part.add(node.op, operands, node.layer))
      translated[node.outputs[i++]] = output;
  }
  for (const ValueId output : whole.outputs()) part.add_output(translated.at(output));
  return part;
}

}  // namespace

HostedPlan::HostedPlan(const Graph& graph, Device device, Tensors captured)
    : plan_(std::make_shared<Plan>(graph, device, PlanOptions{.kernels = {.deterministic = true}})),
      captured_(std::move(captured)) {
  // The plan's constants were filled on Convoy's own stream.
  device.synchronize();
}

HostedPlan HostedPlan::of(const Body& body, const Types& inputs, Device device) {
  Trace trace;
  for (const Tensor& result : body(add_arguments(trace, inputs, device)))
    trace.graph().add_output(trace.value_of(result));
  return {trace.graph(), device, captured_by(trace)};
}

void HostedPlan::run(std::span<void* const> inputs, std::span<void* const> outputs, void* arena,
                     Stream stream) const {
  const Graph& graph = plan_->graph();
  if (inputs.size() + captured_.size() != graph.inputs().size() ||
      outputs.size() != graph.outputs().size()) {
    fail("the plan was made for other tensors");
  }
  Tensors operands = tensors_at(inputs, *plan_, graph.inputs());
  operands.insert(operands.end(), captured_.begin(), captured_.end());
  Executor executor(plan_, unowned(arena));
  executor.bind(operands, tensors_at(outputs, *plan_, graph.outputs()));
  executor.run_on(stream);
}

HostedPasses HostedPasses::of(const Body& body, const Types& inputs, Device device,
                              const std::vector<size_t>& wanted) {
  Trace trace;
  Graph& whole = trace.graph();
  const Tensors arguments = add_arguments(trace, inputs, device);
  const Tensor result = body(arguments).at(0);
  ValueIds ports(whole.inputs().begin(), whole.inputs().begin() + std::ssize(inputs));
  ports.push_back(trace.value_of(result));
  Graph forward = whole;
  forward.add_output(ports.back());
  const Tensors forward_captured = captured_by(trace);

  Tensors sources;
  for (const size_t place : wanted) sources.push_back(arguments.at(place));
  const ValueId dy = whole.add_input(type_of(result));
  for (const Tensor& gradient : pull_back(result, trace.tensor_of(dy), sources))
    whole.add_output(trace.value_of(gradient));

  std::set<ValueId> read;
  for (const Node& node : std::span(whole.nodes()).subspan(forward.nodes().size()))
    read.insert(node.inputs.begin(), node.inputs.end());
  for (const Trace::Capture& capture : trace.captures()) read.erase(capture.stored);
  std::vector<size_t> kept;
  ValueIds taken;
  for (const ValueId value : read) {
    if (std::cmp_greater_equal(value, forward.value_count())) break;
    kept.push_back(std::ranges::find(ports, value) - ports.begin());
    taken.push_back(value);
    if (kept.back() < ports.size()) continue;
    ports.push_back(value);
    forward.add_output(value);
  }
  taken.push_back(dy);
  for (const Trace::Capture& capture : trace.captures()) taken.push_back(capture.stored);
  return {{forward, device, forward_captured},
          kept,
          {later_part(whole, forward.nodes().size(), taken), device, captured_by(trace)}};
}

}  // namespace convoy::detail
