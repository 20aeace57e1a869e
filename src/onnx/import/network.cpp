#include "onnx/import/import.hpp"

#include "base/errors.hpp"
#include "nn/analysis/sample_mixing.hpp"
#include "onnx/elements.hpp"
#include "onnx/import/formulas.hpp"
#include "onnx/import/interpreter.hpp"

namespace convoy::detail::onnx {
namespace importing {
namespace {

/// The graph as a module, which gets its state from the one call that records it.
class GraphModule final : public nn::Module {
 public:
  GraphModule(const File& file, const Ends& ends) : file_(file), ends_(ends) {}

 protected:
  Tensor forward(const Tensor& x) override {
    const Port& port = file_.inputs.front();
    const bool is_double = port.type == ElementType::f64 || x.dtype() == DType::f64;
    State state;
    // Only a graph that takes something narrower keeps its float64, which then serves a purpose.
    const Target target{x.device(), is_double ? x.dtype() : DType::f64, &state,
                        declared_batch(port).has_value()};
    ElementType type = is_double ? ElementType::f64 : ElementType::f32;
    if (!is_float(x.dtype())) type = port.type;
    Value input(x.to(target.dtype_for(type)), type);
    // Pixels come as floats, which scaling may have left just short of their levels.
    if (is_float(x.dtype()) && is_integer(port.type) && port.name == ends_.input)
      input = {floored(x + 0.5).to(target.dtype_for(port.type)), port.type};
    const Value y = interpret(file_, {{ends_.input, input}}, {ends_.output}, target).front();
    if (y.is_constant()) fail("'{}' does not depend on '{}'", ends_.output, ends_.input);
    for (const auto& [named, role] : state.entries())
      adopt(named.name, named.tensor, role == State::Role::parameter);
    return target.result_of(y);
  }

 private:
  const File& file_;
  const Ends& ends_;
};

/// Constants may hold a fixed batch in ways that no rule sees through. Most such graphs fail on
/// another batch by themselves; this refuses those that would silently drop samples.
void refuse_if_samples_are_lost(Network& network, const TensorType& example, Device device) {
  const TensorType result = network.infer_output(example, device);
  if (result.rank() == 0 || result.dim(0) != example.dim(0)) return;
  TensorType doubled = example;
  doubled.shape.front() *= 2;
  try {
    if (network.infer_output(doubled, device) != result) return;
  } catch (const ShapeError&) {
    return;
  }
  fail("the graph works only on its batch of {}\nhint: export it with a dynamic batch",
       example.dim(0));
}

}  // namespace
}  // namespace importing

Network import_network(const File& file, const Ends& ends, const TensorType& example,
                       Device device) {
  if (file.inputs.empty()) fail("the graph has no input");
  importing::GraphModule module(file, ends);
  Network network = Network::record(module, example, device);
  if (!declared_batch(file.inputs.front()) || example.rank() == 0 || example.size() == 0)
    return network;
  if (example.dim(0) == 1) isolate_samples_that_could_mix(network, example, device);
  importing::refuse_if_samples_are_lost(network, example, device);
  return network;
}

void isolate_samples_that_could_mix(Network& network, TensorType example, Device device) {
  if (network.isolates_samples() || example.rank() < 2) return;
  example.shape.front() = 1;
  const Graph graph = network.graph_for(example, device);
  const TensorType& result = graph.type(graph.outputs().front());
  if (result.rank() > 0 && result.dim(0) == 1 &&
      !keeps_samples_apart(graph, {graph.inputs().front()})) {
    network.isolate_samples(example.rank());
  }
}

}  // namespace convoy::detail::onnx
