#include "model/onnx/run_graph.hpp"

#include <algorithm>

#include "graph/errors.hpp"
#include "graph/tensor_data.hpp"
#include "model/onnx/elements.hpp"
#include "model/onnx/interpreter.hpp"
#include "plan/inference.hpp"

namespace convoy::detail::onnx {
namespace importing {
namespace {

/// Whether an input may hold sizes, axes or truth values, which a plan must know in advance.
bool is_bound_early(const Port& port) {
  return port.type == ElementType::boolean ||
         (is_integer(port.type) && element_bytes(port.type) >= 4);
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

Value known_value_of(const Tensor& tensor, ElementType type) {
  Array array{ElementType::f64, tensor.shape(), std::string(tensor.size() * sizeof(double), '\0')};
  to_row_major_bytes(tensor.to(DType::f64), array.bytes.data());
  Value value(array);
  value.type = type;
  return value;
}

/// `known` has the inputs that are bound early, and the body takes the others.
Body body_of(const std::shared_ptr<const File>& file, const NamedValues& known, Device device) {
  return [=](const Tensors& arguments) {
    const Target target{device};
    NamedValues given = known;
    auto argument = arguments.begin();
    for (const Port& port : file->inputs) {
      if (!is_bound_early(port))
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
  const auto graph = std::make_shared<const File>(std::move(file));
  const Body compiled = compile_inference(body_of(graph, {}, device), bfloat16);
  return [=](const Tensors& inputs) {
    if (inputs.size() != graph->inputs.size()) {
      fail<ShapeError>("the graph takes {} ({}), and not {}",
                       counted(std::ssize(graph->inputs), "input"),
                       fmt::join(names_of(graph->inputs), ", "), inputs.size());
    }
    NamedValues known;
    Tensors arguments;
    for (size_t i = 0; const Port& port : graph->inputs) {
      const Tensor& input = inputs[i++];
      require_fit(port, input);
      if (is_bound_early(port)) {
        known[port.name] = known_value_of(input, port.type);
      } else {
        arguments.push_back(input.to(device));
      }
    }
    // A plan would hold for these very values alone.
    return known.empty() ? compiled(arguments) : body_of(graph, known, device)(arguments);
  };
}

}  // namespace convoy::detail::onnx
