#include "plan/rewrite.hpp"

#include "ops/convert.hpp"
#include "ops/packing.hpp"

namespace convoy::detail {

Rewriter::Rewriter(const Graph& old, const ValueIds& inputs)
    : old_(old), translation_(old.value_count(), dropped) {
  for (const ValueId input : inputs) translation_[input] = graph_.add_input(old.type(input));
}

ValueIds Rewriter::translate(const ValueIds& old) const {
  ValueIds values;
  values.reserve(old.size());
  for (const ValueId value : old) values.push_back((*this)[value]);
  return values;
}

ValueIds Rewriter::emit(const Op& op, const ValueIds& inputs, std::string_view layer) {
  return graph_.add(op, inputs, layer.empty() ? layer_ : layer);
}

ValueId Rewriter::converted(ValueId value, DType dtype) {
  if (type(value).dtype == dtype && type(value).is_native()) return value;
  const auto [entry, is_new] = conversions_.try_emplace({value, dtype});
  if (!is_new) return entry->second;
  entry->second = type(value).is_packed() ? converted(emit(Unpack{}, {value}).front(), dtype)
                                          : emit(Convert{dtype}, {value}).front();
  return entry->second;
}

Graph Rewriter::run(const Rule& rule) {
  for (const Node& node : old_.nodes()) {
    layer_ = node.layer;
    std::optional<ValueIds> outputs = rule(node);
    if (!outputs) outputs = emit(node.op, translate(node.inputs));
    for (size_t i = 0; i < outputs->size() && i < node.outputs.size(); ++i) {
      translation_[node.outputs[i]] = (*outputs)[i];
    }
  }
  layer_ = {};
  for (const ValueId output : old_.outputs()) {
    graph_.add_output(converted((*this)[output], old_.type(output).dtype));
  }
  return std::move(graph_);
}

Graph rebuilt(const Graph& graph, const std::vector<Node>& nodes) {
  Graph made;
  ValueIds translation(graph.value_count(), Rewriter::dropped);
  for (const ValueId input : graph.inputs()) translation[input] = made.add_input(graph.type(input));
  // An alias is made when it is first read, since what it is of may have moved.
  const std::function<void(const Node&)> add = [&](const Node& node) {
    ValueIds inputs;
    for (const ValueId input : node.inputs) {
      if (translation[input] == Rewriter::dropped) add(*graph.producer(input));
      inputs.push_back(translation[input]);
    }
    for (size_t i = 0; const ValueId output : made.add(node.op, inputs, node.layer))
      translation[node.outputs[i++]] = output;
  };
  for (const Node& node : nodes) {
    if (!node.op.as<Alias>()) add(node);
  }
  for (const ValueId output : graph.outputs()) {
    if (translation[output] == Rewriter::dropped) add(*graph.producer(output));
    made.add_output(translation[output]);
  }
  return made;
}

}  // namespace convoy::detail
