#include "onnx/export/network.hpp"

#include "base/errors.hpp"
#include "graph/trace.hpp"
#include "nn/module_state.hpp"
#include "ops/pooling.hpp"
#include "plan/passes.hpp"

namespace convoy::detail::onnx::exporting {
namespace {

using OperandsByName = std::map<std::string, Operand, std::less<>>;

OperandsByName write_state(GraphBuilder& graph, const Network& network) {
  OperandsByName values;
  for (const auto& [name, tensor] : network.state()) {
    const bool belongs_to_a_layer = !name.starts_with('%');
    values[name] = {belongs_to_a_layer ? graph.weight(name, tensor)
                                       : graph.constant(GraphBuilder::array_of(tensor)),
                    {tensor.dtype(), tensor.shape()}};
  }
  return values;
}

/// Second results exist for gradients. Only pool_indices has a use for one when nothing trains.
void require_exported(const Network::Node& reader, const Operand& operand) {
  const bool is_slots = operand.made_by<MaxPool>() && !is_float(operand.type.dtype);
  if (operand.name.empty() || (is_slots && !reader.op.as<PoolIndices>())) {
    fail("{} at '{}' cannot be exported: it reads the second result of {}", reader.op.name(),
         reader.layer, operand.maker->name());
  }
}

/// `values` has what the nodes read besides each other's results. Gives the value called `output`.
Name write_nodes(GraphBuilder& graph, const std::vector<Network::Node>& nodes,
                 OperandsByName values, const std::string& output) {
  std::map<std::string, int> readers{{output, 1}};
  for (const Network::Node& node : nodes) {
    for (const std::string& name : node.inputs) ++readers[name];
  }

  for (const Network::Node& node : nodes) {
    std::vector<const Operand*> sources;
    Operands operands;
    Types types;
    for (const std::string& name : node.inputs) {
      const Operand& operand = values.at(name);
      require_exported(node, operand);
      sources.push_back(&operand);
      operands.push_back(operand);
      types.push_back(operand.type);
    }
    const Types results = node.op.infer(types);
    graph.enter(node.layer, types.front().dtype);
    Names names = all_rules().write(graph, node.op, operands);
    names.resize(results.size());
    for (size_t i = 0; i < std::min(results.size(), node.outputs.size()); ++i) {
      const std::string& name = node.outputs[i];
      values[name] = {names[i], results[i], &node.op, sources, readers[name] == 1};
    }
  }
  const Operand& result = values.at(output);
  if (result.name.empty()) fail("the second result of {} cannot be exported", result.maker->name());
  return result.name;
}

}  // namespace

void write_network(GraphBuilder& graph, const Network& network, const TensorType& example) {
  OperandsByName values = write_state(graph, network);
  values[std::string(Network::input)] = {normalized_name, example};
  const Name result = write_nodes(graph, network.nodes(), std::move(values), network.output());
  graph.enter("");
  graph.publish(result, raw_output_name);
}

Name write_traced(GraphBuilder& graph, const std::string& layer,
                  const std::function<Tensor(const Tensors&)>& stage, const Operands& inputs) {
  Trace trace(Trace::Purpose::store);
  Tensors arguments;
  for (const Operand& input : inputs) arguments.push_back(trace.add_argument(input.type, {}));
  trace.graph().add_output(trace.value_of(stage(arguments)));
  const Graph traced = remove_dead_nodes(trace.graph());

  graph.enter(layer);
  Operands operands = inputs;
  for (const Trace::Capture& constant : trace.captures()) {
    const Tensor& tensor = constant.tensor;
    operands.push_back(
        {graph.constant(GraphBuilder::array_of(tensor)), {tensor.dtype(), tensor.shape()}});
  }
  const auto names_of = [](const auto& ids) {
    Names names;
    for (const ValueId id : ids) names.push_back(std::to_string(id));
    return names;
  };
  OperandsByName values;
  for (size_t i = 0; const Name& name : names_of(traced.inputs())) values[name] = operands[i++];
  std::vector<Network::Node> nodes;
  for (const detail::Node& node : traced.nodes())
    nodes.push_back({node.op, names_of(node.inputs), names_of(node.outputs), layer});
  return write_nodes(graph, nodes, std::move(values), names_of(traced.outputs()).front());
}

std::optional<TensorType> result_when_doubled(Network& network, TensorType example, int axis) {
  example.shape.at(axis) *= 2;
  try {
    return network.infer_output(example, device_holding(network));
  } catch (const ShapeError&) {
    return std::nullopt;
  }
}

std::vector<Dimension> input_dimensions(const TensorType& example,
                                        const std::function<bool(int)>& is_free) {
  std::vector<Dimension> shape(example.shape.begin(), example.shape.end());
  if (example.rank() > 0 && is_free(0)) shape[0] = "batch";
  if (example.rank() == 4 && is_free(2)) shape[2] = "height";
  if (example.rank() == 4 && is_free(3)) shape[3] = "width";
  return shape;
}

}  // namespace convoy::detail::onnx::exporting
