// ONNX's ModelProto. The field numbers are those of onnx.proto.
#include <protozero/exception.hpp>

#include "base/errors.hpp"
#include "base/limits.hpp"
#include "onnx/elements.hpp"
#include "onnx/import/graph.hpp"
#include "onnx/import/import.hpp"
#include "onnx/read_tensor.hpp"
#include "onnx/wire_fields.hpp"

namespace convoy::detail::onnx {
namespace importing {
namespace {

/// What an attribute of this AttributeType is when its field is left out.
Attribute empty_attribute(int64_t type) {
  switch (type) {
    case 1: return 0.0F;
    case 2: return int64_t{0};
    case 3: return std::string();
    case 6: return std::vector<float>();
    case 7: return std::vector<int64_t>();
    default: return {};
  }
}

/// With bytes of its own, also where they were external.
Array kept(Array array) {
  array.bytes = std::string(array.bytes.view());
  return array;
}

std::pair<std::string, Attribute> read_attribute(Message message, TensorReader& tensors) {
  std::string name;
  Attribute value;
  std::vector<float> floats;
  std::vector<int64_t> integers;
  int64_t type = 0;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case bytes_field(1): name = message.get_string(); break;
      case float_field(2): value = message.get_float(); break;
      case varint_field(3): value = message.get_int64(); break;
      case bytes_field(4): value = message.get_string(); break;
      case bytes_field(5):
        value = kept(tensors.read(std::string(field_bytes(message))).array);
        break;
      case float_field(7):
      case bytes_field(7): append_floats(message, floats); break;
      case varint_field(8):
      case bytes_field(8): append_integers(message, integers); break;
      case varint_field(20): type = message.get_int64(); break;
      default: message.skip();
    }
  }
  if (!floats.empty()) value = std::move(floats);
  if (!integers.empty()) value = std::move(integers);
  if (std::holds_alternative<std::monostate>(value)) value = empty_attribute(type);
  return {std::move(name), std::move(value)};
}

Node read_node(Message message, TensorReader& tensors) {
  Node node;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case bytes_field(1): node.inputs.push_back(message.get_string()); break;
      case bytes_field(2): node.outputs.push_back(message.get_string()); break;
      case bytes_field(3): node.name = message.get_string(); break;
      case bytes_field(4): node.op = message.get_string(); break;
      case bytes_field(5):
        node.attributes.insert(read_attribute(message.get_message(), tensors));
        break;
      case bytes_field(7): node.domain = message.get_string(); break;
      default: message.skip();
    }
  }
  if (node.op.empty()) fail("the node '{}' has no operator", node.name);
  if (node.domain == "ai.onnx") node.domain.clear();
  return node;
}

Dimension read_dimension(Message message) {
  Dimension dimension = std::string();
  while (message.next()) {
    switch (message.tag_and_type()) {
      case varint_field(1):
        // Some converters write -1 for a free size.
        if (const int64_t size = message.get_int64(); size >= 0) dimension = size;
        break;
      case bytes_field(2): dimension = message.get_string(); break;
      default: message.skip();
    }
  }
  return dimension;
}

void read_tensor_type(Message message, Port& port) {
  while (message.next()) {
    switch (message.tag_and_type()) {
      case varint_field(1): port.type = element_type_numbered(message.get_int64()); break;
      case bytes_field(2):
        port.shape.emplace();
        for (Message shape = message.get_message();
             shape.next(1, protozero::pbf_wire_type::length_delimited);) {
          port.shape->push_back(read_dimension(shape.get_message()));
        }
        break;
      default: message.skip();
    }
  }
}

/// Its type stays undefined unless it is a tensor.
Port read_port(Message message) {
  Port port{{}, ElementType::undefined};
  while (message.next()) {
    switch (message.tag_and_type()) {
      case bytes_field(1): port.name = message.get_string(); break;
      case bytes_field(2):
        if (Message type = message.get_message();
            type.next(1, protozero::pbf_wire_type::length_delimited)) {
          read_tensor_type(type.get_message(), port);
        }
        break;
      default: message.skip();
    }
  }
  return port;
}

void add_initializer(NamedArray named, File& file) {
  if (!file.initializers.emplace(named.name, std::move(named.array)).second)
    fail("the graph defines '{}' twice", named.name);
}

void read_graph(const SharedBytes& graph, TensorReader& tensors, File& file) {
  Message message(graph.data(), graph.size());
  while (message.next()) {
    switch (message.tag_and_type()) {
      case bytes_field(1): file.nodes.push_back(read_node(message.get_message(), tensors)); break;
      case bytes_field(5):
        add_initializer(tensors.read(graph.part(field_bytes(message))), file);
        break;
      case bytes_field(11): file.inputs.push_back(read_port(message.get_message())); break;
      case bytes_field(12): file.outputs.push_back(read_port(message.get_message())); break;
      case bytes_field(15): fail("sparse initializers are not supported");
      default: message.skip();
    }
    limits::nodes.require(file.nodes.size());
    limits::tensors.require(
        std::max({file.initializers.size(), file.inputs.size(), file.outputs.size()}));
  }
  std::erase_if(file.inputs,
                [&](const Port& port) { return file.initializers.contains(port.name); });
}

/// Nothing for another domain's.
std::optional<int64_t> read_default_opset(Message message) {
  std::string domain;
  int64_t version = 0;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case bytes_field(1): domain = message.get_string(); break;
      case varint_field(2): version = message.get_int64(); break;
      default: message.skip();
    }
  }
  return domain.empty() || domain == "ai.onnx" ? std::optional(version) : std::nullopt;
}

File read_model_message(const SharedBytes& contents, TensorReader tensors) {
  Message message(contents.data(), contents.size());
  File file;
  bool has_opset = false;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case bytes_field(7): read_graph(contents.part(field_bytes(message)), tensors, file); break;
      case bytes_field(8):
        file.opset = read_default_opset(message.get_message()).value_or(file.opset);
        has_opset = true;
        break;
      case bytes_field(14): file.metadata.insert(read_entry(message.get_message())); break;
      default: message.skip();
    }
  }
  if (file.outputs.empty() || !has_opset)
    fail("it is cut short, or is not an ONNX file: it has no {}", has_opset ? "graph" : "opset");
  contents.page_out();
  sort_nodes(file);
  for (const auto& [path, bytes] : tensors.bytes_taken()) file.external_data.push_back(path);
  return file;
}

}  // namespace
}  // namespace importing

File read_onnx(const Readable& source) {
  const SharedBytes contents = SharedBytes::map(source);
  std::optional<Path> folder;
  if (source.path()) folder = std::filesystem::absolute(*source.path()).parent_path();
  try {
    return importing::read_model_message(contents, importing::TensorReader(folder));
  } catch (const protozero::exception&) {
    fail("{}: it is cut short, or is not an ONNX file", source.name());
  } catch (const Error& error) {
    fail("{}: {}", source.name(), error.what());
  }
}

}  // namespace convoy::detail::onnx
