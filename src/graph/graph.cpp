#include "graph/graph.hpp"

#include <algorithm>
#include "base/errors.hpp"

namespace convoy::detail {
namespace {

constexpr int32_t no_producer = -1;

}  // namespace

std::string label_of(std::string_view op, std::string_view layer) {
  return layer.empty() ? std::string(op) : fmt::format("{} at layer {}", op, layer);
}

std::string Node::label() const { return label_of(op.name(), layer); }

ValueIds Node::values() const {
  ValueIds all = inputs;
  all.insert(all.end(), outputs.begin(), outputs.end());
  return all;
}

ValueId Graph::add_value(TensorType type, int32_t producer) {
  types_.push_back(std::move(type));
  producers_.push_back(producer);
  return static_cast<ValueId>(types_.size() - 1);
}

ValueId Graph::add_input(TensorType type) {
  return inputs_.emplace_back(add_value(std::move(type), no_producer));
}

ValueIds Graph::add(const Op& op, const ValueIds& inputs, std::string_view layer) {
  Node node{op, inputs, {}, std::string(layer)};
  Types results;
  try {
    results = op.infer(types(inputs));
  } catch (const ShapeError& error) {
    fail<ShapeError>("{}: {}", node.label(), error.what());
  }
  // Shape rules pass their operands' types on, but no result inherits an operand's strides.
  const auto is_native = [&](ValueId input) { return type(input).is_native(); };
  for (TensorType& result : results) {
    if (!std::ranges::all_of(inputs, is_native)) result = result.with_dtype(result.dtype);
    node.outputs.push_back(add_value(std::move(result), static_cast<int32_t>(nodes_.size())));
  }
  return nodes_.emplace_back(std::move(node)).outputs;
}

void Graph::embed(ValueId part, Embedding place) {
  if (const auto outer = embeddings_.find(place.whole); outer != embeddings_.end())
    place = {outer->second.whole, outer->second.first_channel + place.first_channel};
  embeddings_[part] = place;
  const Dims strides = type(place.whole).strides();
  types_[part].foreign_strides.assign(strides.begin(), strides.begin() + type(part).rank());
}

Types Graph::types(const ValueIds& values) const {
  Types found;
  found.reserve(values.size());
  for (const ValueId value : values) found.push_back(type(value));
  return found;
}

const Node* Graph::producer(ValueId value) const {
  const int32_t index = producers_.at(value);
  return index == no_producer ? nullptr : &nodes_[index];
}

std::string to_string(const Graph& graph) {
  const auto list = [&](const ValueIds& values, bool typed) {
    std::string text;
    for (const ValueId value : values) {
      text += fmt::format("{}%{}", text.empty() ? "" : ", ", value);
      if (typed) text += fmt::format(": {}", graph.type(value));
    }
    return text;
  };
  std::string text = fmt::format("inputs {}\n", list(graph.inputs(), true));
  for (const Node& node : graph.nodes()) {
    text += fmt::format("{} = {}({})\n", list(node.outputs, true), to_string(node.op),
                        list(node.inputs, false));
  }
  return text + fmt::format("outputs {}\n", list(graph.outputs(), false));
}

}  // namespace convoy::detail
