#include "model/onnx/graph_ports.hpp"

#include <algorithm>
#include <ranges>

#include "graph/errors.hpp"
#include "graph/tensor_data.hpp"
#include "model/onnx/elements.hpp"
#include "model/onnx/node_order.hpp"

namespace convoy::detail::onnx::importing {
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
