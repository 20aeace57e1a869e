#include "model/onnx/run_graph.hpp"

#include <algorithm>
#include <ranges>

#include "graph/errors.hpp"
#include "graph/tensor_data.hpp"
#include "model/onnx/elements.hpp"
#include "model/onnx/interpreter.hpp"
#include "model/onnx/node_order.hpp"
#include "plan/inference.hpp"
#include "plan/recent_cache.hpp"

namespace convoy::detail::onnx {
namespace importing {
namespace {

void require_known_types(const File& file) {
  for (const Port& port : file.inputs) {
    if (element_bytes(port.type) > 0) continue;
    for (const Node& node : file.nodes) {
      if (std::ranges::count(node.inputs, port.name) > 0)
        fail("{}: it is not supported for {}", node_label(node), element_name(port.type));
    }
  }
}

/// Integers are computed in f64. That serves a network's sizes, indices and pixels, but a graph
/// about integers themselves may count on their wrapping, or on all their 64 bits.
void require_floats(const File& file) {
  const auto holds_floats = [](const auto& typed) { return is_floating(typed.type); };
  const auto casts_to_floats = [](const Node& node) {
    const auto to = node.attributes.find("to");
    const auto* number = to == node.attributes.end() ? nullptr : std::get_if<int64_t>(&to->second);
    return number && is_floating(element_type_numbered(*number));
  };
  if (file.nodes.empty() || std::ranges::any_of(file.inputs, holds_floats) ||
      std::ranges::any_of(file.outputs, holds_floats) ||
      std::ranges::any_of(std::views::values(file.initializers), holds_floats) ||
      std::ranges::any_of(file.nodes, casts_to_floats)) {
    return;
  }
  fail("{}: it is not supported in a graph without floating-point numbers",
       node_label(file.nodes.front()));
}

/// The inputs that may hold sizes, axes, scales or switches, which a plan must know in advance.
std::set<std::string> inputs_bound_early(const File& file) {
  const std::vector<std::string> inputs = names_of(file.inputs);
  const std::vector<std::string> settings = float_settings_of(file);
  std::set<std::string> behind_settings(settings.begin(), settings.end());
  for (const Node* node : nodes_between(file, {inputs.begin(), inputs.end()}, settings))
    behind_settings.insert(node->inputs.begin(), node->inputs.end());

  std::set<std::string> early;
  for (const Port& port : file.inputs) {
    const bool is_wide_integer = is_integer(port.type) && element_bytes(port.type) >= 4;
    const bool is_list = !port.shape || port.shape->size() <= 1;
    const bool is_setting =
        port.type == ElementType::boolean || behind_settings.contains(port.name);
    if (is_wide_integer || (is_list && is_setting)) early.insert(port.name);
  }
  return early;
}

/// An input that gives at most its type may have any shape.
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

/// The first axis may have any size, as everywhere in Convoy.
void require_fit(const Port& port, const Tensor& input) {
  bool fits = is_floating(port.type) == is_float(input.dtype());
  if (port.shape) fits &= std::ssize(*port.shape) == input.rank();
  std::vector<std::string> declared;
  for (int64_t axis = 0;
       const Dimension& dimension : port.shape.value_or(std::vector<Dimension>{})) {
    const auto* size = std::get_if<int64_t>(&dimension);
    const bool is_fixed = size && *size > 0;
    declared.push_back(is_fixed ? std::to_string(*size) : "?");
    if (fits && is_fixed && axis > 0) fits = input.dim(axis) == *size;
    ++axis;
  }
  if (!fits) {
    fail<ShapeError>("the graph's input '{}' is {}[{}], and not {}", port.name,
                     element_name(port.type), fmt::join(declared, ", "), type_of(input));
  }
}

Array doubles_of(const Tensor& tensor) {
  Array array{ElementType::f64, tensor.shape(), std::string(tensor.size() * sizeof(double), '\0')};
  to_row_major_bytes(tensor.to(DType::f64), array.bytes.data());
  return array;
}

/// `known` has the inputs that are bound early, and the body takes the others.
Body body_of(const std::shared_ptr<const File>& file, const NamedValues& known, Device device) {
  return [=](const Tensors& arguments) {
    const Target target{device};
    NamedValues given = known;
    auto argument = arguments.begin();
    for (const Port& port : file->inputs) {
      if (!known.contains(port.name))
        given[port.name] = {argument++->to(target.dtype_for(port.type)), port.type};
    }
    Tensors results;
    for (const Value& result : interpret(*file, given, names_of(file->outputs), target)) {
      const Tensor y = target.result_of(result);
      results.push_back(result.type == ElementType::boolean ? y.to(DType::u8) : y);
    }
    return results;
  };
}

}  // namespace
}  // namespace importing

Body compile_graph(File file, Device device, bool bfloat16) {
  using namespace importing;
  require_supported(file);
  require_known_types(file);
  require_floats(file);
  const std::set<std::string> early = inputs_bound_early(file);
  free_unread_shapes(file);
  const auto graph = std::make_shared<const File>(std::move(file));
  // Plans hold for the very values that were bound, and each has its own copy of the weights.
  const auto compiled = std::make_shared<RecentCache<const Body>>(2);
  return [=](const Tensors& inputs) {
    if (inputs.size() != graph->inputs.size()) {
      fail<ShapeError>("the graph takes {} ({}), and not {}",
                       counted(std::ssize(graph->inputs), "input"),
                       fmt::join(names_of(graph->inputs), ", "), inputs.size());
    }
    NamedValues known;
    std::string key;
    Tensors arguments;
    for (size_t i = 0; const Port& port : graph->inputs) {
      const Tensor& input = inputs[i++];
      require_fit(port, input);
      if (early.contains(port.name)) {
        const Array array = doubles_of(input);
        key += to_string(array.shape) + array.bytes;
        known[port.name] = Value(array);
        known[port.name].type = port.type;
      } else {
        arguments.push_back(input.to(device));
      }
    }
    const auto compile = [&] {
      return std::make_shared<Body>(compile_inference(body_of(graph, known, device), bfloat16));
    };
    return (*compiled->find_or_make(key, compile))(arguments);
  };
}

}  // namespace convoy::detail::onnx
