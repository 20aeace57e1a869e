#include "model/open_model.hpp"

#include "graph/errors.hpp"
#include "graph/text.hpp"
#include "model/model_file.hpp"
#include "model/onnx_model.hpp"
#include "model/pretrained.hpp"

namespace convoy::detail {
namespace {

constexpr size_t safetensors_length_bytes = 8;

bool starts_like_safetensors(const Path& path) {
  return first_bytes(path, safetensors_length_bytes + 2).ends_with("{\"");
}

/// An ONNX file has no signature, but begins with field 1, the version of its format.
bool looks_like_onnx(const Path& path) {
  if (starts_like_safetensors(path)) return false;
  return is_named_like_onnx(path) || first_bytes(path, 1) == "\x08";
}

Model read_any_model(const Path& path, const ModelOverrides& overrides, Device device,
                     Warnings& warnings) {
  if (looks_like_onnx(path)) return load_onnx_model(path, overrides, device, warnings);
  if (holds_resnet_weights(path)) return load_resnet(path, {}, Head::needed, device, warnings);
  return load_model(path, device);
}

}  // namespace

Model open_model(const Path& path, const ModelOverrides& overrides, Device device,
                 Warnings& warnings) {
  Model model = read_any_model(path, overrides, device, warnings);
  model.files.push_back(path);
  if (overrides.classes && has_classes(model.task) &&
      overrides.classes->size() != model.names.size()) {
    fail<UsageError>("--classes has {}, and the model has {} classes",
                     counted(std::ssize(*overrides.classes), "name"), model.names.size());
  }
  overrides.apply_to(model);
  model.validate(device);
  return model;
}

Network open_network(const Path& path, Device device) {
  if (looks_like_onnx(path)) return load_onnx_network(path, device);
  if (!holds_resnet_weights(path)) return load_network(path, device);
  Warnings unheard;
  return std::move(*load_resnet(path, {}, Head::needed, device, unheard).network);
}

bool is_named_like_onnx(const Path& path) {
  return lower_case(path.extension().string()) == ".onnx";
}

bool looks_like_a_model(const Path& path) {
  return path.extension() == ".safetensors" || starts_like_safetensors(path) ||
         looks_like_onnx(path);
}

}  // namespace convoy::detail
