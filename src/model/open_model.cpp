#include "model/open_model.hpp"

#include "base/errors.hpp"
#include "model/model_file.hpp"
#include "model/onnx_model.hpp"
#include "model/pretrained.hpp"

namespace convoy::detail {
namespace {

constexpr size_t safetensors_length_bytes = 8;

bool starts_like_safetensors(const Readable& source) {
  return source.first(safetensors_length_bytes + 2).ends_with("{\"");
}

Model read_any_model(const Readable& source, const ModelOverrides& overrides, Device device,
                     Warnings& warnings) {
  if (looks_like_onnx(source)) return load_onnx_model(source, overrides, device, warnings);
  if (holds_resnet_weights(source))
    return load_resnet(source, {}, Head::needed, device, warnings, overrides.input);
  return load_model(source, device);
}

}  // namespace

Model open_model(const Readable& source, const ModelOverrides& overrides, Device device,
                 Warnings& warnings) {
  Model model = read_any_model(source, overrides, device, warnings);
  if (source.path()) model.files.push_back(*source.path());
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

bool is_named_like_onnx(const Path& path) { return has_suffix(path, ".onnx"); }

// An ONNX file has no signature, but begins with field 1, the version of its format.
bool looks_like_onnx(const Readable& source) {
  if (starts_like_safetensors(source)) return false;
  return is_named_like_onnx(source.name()) || source.first(1) == "\x08";
}

bool looks_like_a_model(const Path& path) {
  return has_suffix(path, ".safetensors") || starts_like_safetensors(path) || looks_like_onnx(path);
}

}  // namespace convoy::detail
