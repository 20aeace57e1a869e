#include "model/onnx_model.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "model/foreign_onnx.hpp"
#include "model/model_file.hpp"
#include "onnx/float16_weights.hpp"
#include "onnx/import/import.hpp"

namespace convoy::detail {
namespace {

Model model_of_own_export(onnx::File file, Device device) {
  onnx::widen_weights(file);
  Model model = model_described_by(file.metadata);
  const int64_t batch = file.inputs.empty() ? 2 : declared_batch(file.inputs.front()).value_or(2);
  model.network = std::make_shared<Network>(onnx::import_network(
      file, {onnx::normalized_name, onnx::raw_output_name}, model.input_type(batch), device));
  return model;
}

/// Reads a file and interprets it, with its name in any error.
auto interpret_onnx(const Readable& source, const auto& read) {
  onnx::File file = onnx::read_onnx(source);
  try {
    return read(std::move(file));
  } catch (const Error& error) {
    fail("cannot use {}: {}", source.name(), error.what());
  }
}

// Other tools may keep the metadata and rename the tensors.
bool is_own_export(const onnx::File& file) {
  const auto defines = [&](std::string_view name) {
    return std::ranges::any_of(file.nodes, [&](const onnx::Node& node) {
      return std::ranges::count(node.outputs, name) > 0;
    });
  };
  return file.metadata.contains("convoy.version") && defines(onnx::normalized_name) &&
         defines(onnx::raw_output_name);
}

}  // namespace

Model load_onnx_model(const Readable& source, const Choices& chosen, Device device,
                      Warnings& warnings, Purpose purpose) {
  return interpret_onnx(source, [&](onnx::File file) {
    const std::vector<Path> external = file.external_data;
    Model model = is_own_export(file)
                      ? model_of_own_export(std::move(file), device)
                      : model_of_foreign(std::move(file), chosen, device, warnings, purpose);
    model.network->set_training(false);
    model.files = external;
    return model;
  });
}

Network load_onnx_network(const Path& path, Device device) {
  Network network = interpret_onnx(path, [&](onnx::File file) {
    if (!is_own_export(file)) return network_of_foreign(file, device);
    return std::move(*model_of_own_export(std::move(file), device).network);
  });
  network.set_training(false);
  return network;
}

Body load_foreign_graph(const Readable& source, Device device, bool bfloat16) {
  return interpret_onnx(source, [&](onnx::File file) {
    return is_own_export(file) ? Body() : onnx::compile_graph(std::move(file), device, bfloat16);
  });
}

}  // namespace convoy::detail
