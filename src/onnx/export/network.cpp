#include "onnx/export/network.hpp"

#include "base/errors.hpp"
#include "nn/module_state.hpp"
#include "ops/pooling.hpp"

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

}  // namespace

void write_network(GraphBuilder& graph, const Network& network, const TensorType& example) {
  OperandsByName values = write_state(graph, network);
  values[std::string(Network::input)] = {normalized_name, example};
  std::map<std::string, int> readers{{network.output(), 1}};
  for (const Network::Node& node : network.nodes()) {
    for (const std::string& name : node.inputs) ++readers[name];
  }

  for (const Network::Node& node : network.nodes()) {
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
  const Operand& result = values.at(network.output());
  if (result.name.empty()) fail("the second result of {} cannot be exported", result.maker->name());
  graph.enter("");
  graph.publish(result.name, raw_output_name);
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
