// Each message's field numbers are those of onnx.proto.
#include "onnx/writer.hpp"

#include <limits>
#include <protozero/pbf_writer.hpp>

#include "base/checksum.hpp"
#include "base/errors.hpp"
#include "graph/tensor_type.hpp"

namespace convoy::detail::onnx {
namespace {

using protozero::pbf_writer;

std::string encode_tensor(const std::string& tensor_name, const Array& array) {
  enum Field : uint8_t { dims = 1, data_type = 2, name = 8, raw_data = 9 };
  std::string bytes;
  pbf_writer message(bytes);
  for (const int64_t size : array.shape) message.add_int64(dims, size);
  message.add_int32(data_type, static_cast<int32_t>(array.type));
  if (!tensor_name.empty()) message.add_string(name, tensor_name);
  message.add_bytes(raw_data, array.bytes.data(), array.bytes.size());
  return bytes;
}

/// Writes an attribute's value, and gives its AttributeType.
struct AttributeEncoder {
  enum Field : uint8_t { f = 2, i = 3, s = 4, t = 5, floats = 7, ints = 8 };
  enum class Type : uint8_t { real = 1, integer, text, tensor, reals = 6, integers };
  pbf_writer* message;

  Type operator()(std::monostate) const { fail("an attribute without a value cannot be written"); }
  Type operator()(float value) const {
    message->add_float(f, value);
    return Type::real;
  }
  Type operator()(int64_t value) const {
    message->add_int64(i, value);
    return Type::integer;
  }
  Type operator()(const std::string& value) const {
    message->add_bytes(s, value);
    return Type::text;
  }
  Type operator()(const Array& value) const {
    message->add_message(t, encode_tensor("", value));
    return Type::tensor;
  }
  Type operator()(const std::vector<float>& values) const {
    for (const float value : values) message->add_float(floats, value);
    return Type::reals;
  }
  Type operator()(const std::vector<int64_t>& values) const {
    for (const int64_t value : values) message->add_int64(ints, value);
    return Type::integers;
  }
};

std::string encode_attribute(const std::string& key, const Attribute& value) {
  enum Field : uint8_t { name = 1, type = 20 };
  std::string bytes;
  pbf_writer message(bytes);
  message.add_string(name, key);
  message.add_enum(type, static_cast<int32_t>(std::visit(AttributeEncoder{&message}, value)));
  return bytes;
}

std::string encode_node(const Node& node) {
  enum Field : uint8_t { input = 1, output = 2, name = 3, op_type = 4, attribute = 5, domain = 7 };
  std::string bytes;
  pbf_writer message(bytes);
  for (const std::string& value : node.inputs) message.add_string(input, value);
  for (const std::string& value : node.outputs) message.add_string(output, value);
  message.add_string(name, node.name);
  message.add_string(op_type, node.op);
  for (const auto& [key, value] : node.attributes) {
    message.add_message(attribute, encode_attribute(key, value));
  }
  if (!node.domain.empty()) message.add_string(domain, node.domain);
  return bytes;
}

std::string encode_shape(const std::vector<Dimension>& shape) {
  enum Field : uint8_t { dim = 1 };
  enum DimensionField : uint8_t { dim_value = 1, dim_param = 2 };
  std::string bytes;
  pbf_writer message(bytes);
  for (const Dimension& dimension : shape) {
    // Not a nested writer, which would drop the empty message of a size without a name.
    std::string entry;
    if (const auto* size = std::get_if<int64_t>(&dimension)) {
      pbf_writer(entry).add_int64(dim_value, *size);
    } else if (const auto& symbol = std::get<std::string>(dimension); !symbol.empty()) {
      pbf_writer(entry).add_string(dim_param, symbol);
    }
    message.add_message(dim, entry);
  }
  return bytes;
}

std::string encode_port(const Port& port) {
  enum Field : uint8_t { name = 1, type = 2 };
  enum TypeField : uint8_t { tensor_type = 1 };
  enum TensorTypeField : uint8_t { elem_type = 1, shape = 2 };
  std::string bytes;
  pbf_writer message(bytes);
  message.add_string(name, port.name);
  {
    pbf_writer any_type(message, type);
    pbf_writer tensor(any_type, tensor_type);
    tensor.add_int32(elem_type, static_cast<int32_t>(port.type));
    if (port.shape) tensor.add_message(shape, encode_shape(*port.shape));
  }
  return bytes;
}

void encode_graph(pbf_writer message, const File& file) {
  enum Field : uint8_t { node = 1, name = 2, initializer = 5, input = 11, output = 12 };
  for (const Node& each : file.nodes) message.add_message(node, encode_node(each));
  message.add_string(name, "convoy");
  for (const auto& [key, array] : file.initializers) {
    message.add_message(initializer, encode_tensor(key, array));
  }
  for (const Port& port : file.inputs) message.add_message(input, encode_port(port));
  for (const Port& port : file.outputs) message.add_message(output, encode_port(port));
}

std::string encode_model(const File& file) {
  enum Field : uint8_t { ir_version = 1, producer_name = 2, graph = 7, opset = 8, metadata = 14 };
  enum OpsetField : uint8_t { version = 2 };
  enum EntryField : uint8_t { key = 1, value = 2 };
  constexpr int64_t ir_version_of_opset_19 = 9;
  std::string bytes;
  pbf_writer message(bytes);
  message.add_int64(ir_version, ir_version_of_opset_19);
  message.add_string(producer_name, "Convoy");
  encode_graph(pbf_writer(message, graph), file);
  pbf_writer(message, opset).add_int64(version, file.opset);
  auto entries = file.metadata;
  entries["convoy.crc32"] = blank_seal;
  for (const auto& [name, text] : entries) {
    pbf_writer entry(message, metadata);
    entry.add_string(key, name);
    entry.add_string(value, text);
  }
  return bytes;
}

size_t bytes_in_arrays(const File& file) {
  size_t total = 0;
  for (const auto& [name, array] : file.initializers) total += array.bytes.size();
  for (const Node& node : file.nodes) {
    for (const auto& [name, value] : node.attributes) {
      if (const auto* array = std::get_if<Array>(&value)) total += array->bytes.size();
    }
  }
  return total;
}

void require_protobuf_can_hold(const Path& path, size_t bytes) {
  if (bytes <= std::numeric_limits<int32_t>::max()) return;
  fail("cannot write {}: the model takes {:.2f} GiB, and an ONNX file holds less than 2 GiB",
       path.string(), static_cast<double>(bytes) / (1 << 30));
}

}  // namespace

void write_onnx(const Path& path, const File& file) {
  // Before encoding too, since protozero's lengths have only 32 bits.
  require_protobuf_can_hold(path, bytes_in_arrays(file));
  std::string bytes = encode_model(file);
  require_protobuf_can_hold(path, bytes.size());
  fill_seal(bytes, onnx_seal);
  write_file(path, bytes);
}

}  // namespace convoy::detail::onnx
