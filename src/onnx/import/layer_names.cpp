#include "onnx/import/interpreter.hpp"

#include <algorithm>
#include <sstream>

#include "base/errors.hpp"
#include "onnx/import/step.hpp"

namespace convoy::detail::onnx::importing {
namespace {

/// PyTorch writes "/layer1/layer1.0/conv1/Conv", and Keras "model/conv2d/BiasAdd". The last part
/// names the operator. PyTorch repeats a container's name in those of its items.
std::string layer_in_path(const std::string& path) {
  const size_t last_slash = path.rfind('/');
  if (last_slash == std::string::npos) return {};
  std::vector<std::string> parts;
  std::istringstream stream(path.substr(0, last_slash));
  for (std::string part; std::getline(stream, part, '/');) {
    if (part.empty() || part == "StatefulPartitionedCall") continue;
    if (!parts.empty() && part.starts_with(parts.back() + ".")) parts.pop_back();
    parts.push_back(part);
  }
  return fmt::format("{}", fmt::join(parts, "."));
}

}  // namespace

std::string layer_of(const Node& node, const Values& inputs, const std::string& previous) {
  std::string from_path = layer_in_path(node.name);
  for (const Value& input : inputs) {
    const size_t dot = input.name.rfind('.');
    if (!input.is_constant() || dot == std::string::npos || !is_named_as_weight(input.name))
      continue;
    // A bias may be shared with another layer's that happened to be equal.
    if (input.name.ends_with("weight") || from_path.empty()) return input.name.substr(0, dot);
  }
  if (!from_path.empty()) return from_path;
  const bool has_weights = inputs.size() > 1 && inputs[1].is_constant() && inputs[1].rank() > 1;
  if (!has_weights && node.op != "BatchNormalization" && !previous.empty()) return previous;
  if (!node.name.empty()) return node.name;
  return has_weights ? inputs[1].name : node.outputs.front();
}

}  // namespace convoy::detail::onnx::importing
