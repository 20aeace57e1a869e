#include "onnx/import/graph.hpp"
#include <algorithm>
#include <queue>
#include <ranges>
#include <unordered_map>
#include "base/errors.hpp"
#include "graph/tensor_data.hpp"
#include "onnx/elements.hpp"

namespace convoy::detail::onnx::importing {

namespace {

/// For each tensor, the index of the node that gives it; nothing for an input or an initializer.
using Producers = std::unordered_map<std::string_view, std::optional<size_t>>;

Producers find_producers(const File& file) {
  Producers producers;
  const auto define = [&](const std::string& name, std::optional<size_t> node) {
    if (!name.empty() && !producers.emplace(name, node).second)
      fail("the graph defines '{}' twice", name);
  };
  for (const Port& port : file.inputs) define(port.name, {});
  for (const auto& [name, array] : file.initializers) define(name, {});
  for (size_t index = 0; index < file.nodes.size(); ++index) {
    for (const std::string& name : file.nodes[index].outputs) define(name, index);
  }
  for (const Port& port : file.outputs) {
    if (!producers.contains(port.name)) fail("nothing defines the output '{}'", port.name);
  }
  return producers;
}

/// For each node, the nodes that it reads.
std::vector<std::vector<size_t>> find_sources(const File& file) {
  const Producers producers = find_producers(file);
  std::vector<std::vector<size_t>> sources;
  for (const Node& node : file.nodes) {
    sources.emplace_back();
    for (const std::string& name : node.inputs) {
      if (name.empty()) continue;
      const auto found = producers.find(name);
      if (found == producers.end())
        fail("{} reads '{}', which nothing defines", node_label(node), name);
      if (found->second) sources.back().push_back(*found->second);
    }
  }
  return sources;
}

/// Every node that waits reads another that does, so walking back comes round to a cycle.
size_t node_on_cycle(const std::vector<std::vector<size_t>>& sources,
                     const std::vector<size_t>& waiting) {
  const auto waits = [&](size_t node) { return waiting[node] > 0; };
  std::vector<bool> seen(waiting.size());
  size_t node = 0;
  while (!waits(node)) ++node;
  for (; !seen[node]; node = *std::ranges::find_if(sources[node], waits)) seen[node] = true;
  return node;
}

}  // namespace

std::string node_label(const Node& node) {
  const std::string op = node.domain.empty() ? node.op : node.domain + "." + node.op;
  if (!node.name.empty() || node.outputs.empty())
    return fmt::format("{} at node '{}'", op, node.name);
  return fmt::format("{} at the node that gives '{}'", op, node.outputs.front());
}

void sort_nodes(File& file) {
  const std::vector<std::vector<size_t>> sources = find_sources(file);
  std::vector<std::vector<size_t>> readers(sources.size());
  std::vector<size_t> waiting(sources.size());
  std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
  for (size_t node = 0; node < sources.size(); ++node) {
    for (const size_t source : sources[node]) readers[source].push_back(node);
    waiting[node] = sources[node].size();
    if (waiting[node] == 0) ready.push(node);
  }
  std::vector<Node> sorted;
  while (!ready.empty()) {
    const size_t node = ready.top();
    ready.pop();
    sorted.push_back(std::move(file.nodes[node]));
    for (const size_t reader : readers[node]) {
      if (--waiting[reader] == 0) ready.push(reader);
    }
  }
  if (sorted.size() < sources.size())
    fail("the graph has a cycle through {}",
         node_label(file.nodes[node_on_cycle(sources, waiting)]));
  file.nodes = std::move(sorted);
}

std::vector<const Node*> nodes_between(const File& file, const std::set<std::string>& given,
                                       const std::vector<std::string>& wanted) {
  std::set<std::string_view> missing;
  const auto need = [&](const std::string& name) {
    if (!name.empty() && !given.contains(name) && !file.initializers.contains(name))
      missing.insert(name);
  };
  std::ranges::for_each(wanted, need);
  std::vector<const Node*> nodes;
  for (const Node& node : std::views::reverse(file.nodes)) {
    size_t supplied = 0;
    for (const std::string& name : node.outputs) supplied += missing.erase(name);
    if (supplied == 0) continue;
    nodes.push_back(&node);
    std::ranges::for_each(node.inputs, need);
  }
  if (!missing.empty()) {
    fail("'{}' needs '{}', which does not follow from '{}'", fmt::join(wanted, "', '"),
         fmt::join(missing, "', '"), fmt::join(given, "', '"));
  }
  std::ranges::reverse(nodes);
  return nodes;
}

namespace {

/// `side` is that of the nodes which touch the port.
void require_known_type(const File& file, const Port& port, std::vector<std::string> Node::* side) {
  if (element_bytes(port.type) > 0) return;
  for (const Node& node : file.nodes) {
    if (std::ranges::count(node.*side, port.name) > 0)
      fail("{}: it is not supported for {}", node_label(node), element_name(port.type));
  }
  fail("'{}' is {}, which is not supported", port.name, element_name(port.type));
}

void require_input_fit(const Port& port, const Tensor& input) {
  bool fits = is_floating(port.type) == is_float(input.dtype());
  std::string declared = element_name(port.type);
  if (port.shape) {
    fits &= std::ssize(*port.shape) == input.rank();
    std::vector<std::string> sizes;
    for (int64_t axis = 0; const Dimension& dimension : *port.shape) {
      const auto* size = std::get_if<int64_t>(&dimension);
      const bool is_fixed = size && *size > 0;
      sizes.push_back(is_fixed ? std::to_string(*size) : "?");
      if (fits && is_fixed && axis > 0) fits = input.dim(axis) == *size;
      ++axis;
    }
    declared += fmt::format("[{}]", fmt::join(sizes, ", "));
  }
  if (!fits)
    fail<ShapeError>("the graph's input '{}' is {}, and not {}", port.name, declared,
                     type_of(input));
}

}  // namespace

void require_runnable_types(const File& file) {
  for (const Port& port : file.outputs) {
    // Some tools leave the types of the outputs unsaid.
    if (port.type != ElementType::undefined) require_known_type(file, port, &Node::outputs);
  }
  for (const Port& port : file.inputs) require_known_type(file, port, &Node::inputs);
}

void free_unread_shapes(File& file) {
  std::set<std::string_view> read;
  for (const Port& port : file.outputs) read.insert(port.name);
  for (const Node& node : file.nodes) {
    const auto data =
        std::views::take(node.inputs, node.op == "CastLike" ? 1 : std::ssize(node.inputs));
    read.insert(data.begin(), data.end());
  }
  for (Port& port : file.inputs) {
    if (!read.contains(port.name)) port.shape.reset();
  }
}

void require_fit(const File& file, const Tensors& inputs) {
  if (inputs.size() != file.inputs.size()) {
    fail<ShapeError>("the graph takes {} ({}), and not {}",
                     counted(std::ssize(file.inputs), "input"),
                     fmt::join(names_of(file.inputs), ", "), inputs.size());
  }
  for (size_t i = 0; i < inputs.size(); ++i) require_input_fit(file.inputs[i], inputs[i]);
}

}  // namespace convoy::detail::onnx::importing
