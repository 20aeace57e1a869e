// What Convoy uses of an ONNX file, as plain data.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/shared_bytes.hpp"
#include "convoy/tensor.hpp"

namespace convoy::detail::onnx {

/// Numbered as in onnx.proto. A file may hold others.
enum class ElementType : uint8_t {
  undefined = 0,
  f32 = 1,
  u8 = 2,
  i8 = 3,
  u16 = 4,
  i16 = 5,
  i32 = 6,
  i64 = 7,
  boolean = 9,
  f16 = 10,
  f64 = 11,
  bf16 = 16,
};

struct Array {
  ElementType type = ElementType::f32;
  Shape shape;
  /// Row-major and little-endian.
  SharedBytes bytes;
};

/// The first stands for the kinds that Convoy does not read, such as graphs.
using Attribute = std::variant<std::monostate, int64_t, float, std::string, Array,
                               std::vector<int64_t>, std::vector<float>>;

struct Node {
  std::string op;
  /// An empty name stands for an optional one that is absent.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::map<std::string, Attribute, std::less<>> attributes = {};
  std::string name = {};
  std::string domain = {};
};

/// A size, or the name of a free one, which may be empty.
using Dimension = std::variant<int64_t, std::string>;

/// An input or an output of the graph.
struct Port {
  std::string name;
  ElementType type = ElementType::f32;
  std::optional<std::vector<Dimension>> shape = {};
};

/// The size of its first axis, if that is fixed.
inline std::optional<int64_t> declared_batch(const Port& port) {
  if (!port.shape || port.shape->empty()) return {};
  const auto* size = std::get_if<int64_t>(&port.shape->front());
  return size && *size > 0 ? std::optional(*size) : std::nullopt;
}

inline std::vector<std::string> names_of(const std::vector<Port>& ports) {
  std::vector<std::string> names;
  names.reserve(ports.size());
  for (const Port& port : ports) names.push_back(port.name);
  return names;
}

struct File {
  /// Of the default domain.
  int64_t opset = 0;
  /// Without those that have an initializer.
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::map<std::string, Array, std::less<>> initializers;
  std::vector<Node> nodes;
  std::map<std::string, std::string> metadata;
  /// The other files that its tensors were read from.
  std::vector<std::filesystem::path> external_data = {};
};

/// The tensors of every file that Convoy exports, in order. The model's own network lies between
/// the middle two.
inline constexpr const char* input_name = "input";
inline constexpr const char* normalized_name = "normalized";
inline constexpr const char* raw_output_name = "raw_output";
inline constexpr const char* output_name = "output";

}  // namespace convoy::detail::onnx
