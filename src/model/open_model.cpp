#include "model/open_model.hpp"

#include "base/errors.hpp"
#include "model/model_file.hpp"
#include "model/onnx_model.hpp"
#include "model/pretrained.hpp"
#include "zoo/networks.hpp"

namespace convoy::detail {
namespace {

constexpr size_t safetensors_length_bytes = 8;

bool starts_like_safetensors(const Readable& source) {
  return source.first(safetensors_length_bytes + 2).ends_with("{\"");
}

Model read_any_model(const Readable& source, const Choices& chosen, Device device,
                     Warnings& warnings, Purpose purpose) {
  if (looks_like_onnx(source)) return load_onnx_model(source, chosen, device, warnings, purpose);
  if (holds_backbone_weights(source))
    return load_backbone(source, nullptr, Head::needed, device, warnings, &chosen).classifier;
  return load_model(source, device);
}

std::vector<double> for_each_channel(std::string_view key, std::vector<double> values,
                                     int64_t channels) {
  if (values.size() == 1) values.assign(channels, double{values[0]});
  if (std::ssize(values) != channels) {
    fail<UsageError>("'{}' has {}, for {}", key, counted(std::ssize(values), "value"),
                     counted(channels, "channel"));
  }
  return values;
}

void apply_output_choices(const Choices& chosen, Model& model) {
  const ModelTask& task = *model.task;
  if (chosen.task && &task_of(*chosen.task) != &task)
    fail<UsageError>("the model has the task {}", task.name());
  if (const auto& classes = chosen.classes) {
    if (!task.takes("classes")) fail<UsageError>("the task {} has no classes to name", task.name());
    if (classes->size() != model.names.size()) {
      fail<UsageError>("--classes has {}, and the model has {} classes",
                       counted(std::ssize(*classes), "name"), model.names.size());
    }
    model.names = *classes;
  }
  if (chosen.threshold) {
    task.require_taken("threshold");
    if (task.takes("classes") && *chosen.threshold > 1)
      fail<UsageError>("'threshold' must be from 0 to 1, not {}", *chosen.threshold);
    std::ranges::fill(model.thresholds, *chosen.threshold);
  }
  if ((chosen.output_mean || chosen.output_deviation) && task.takes("classes"))
    fail<UsageError>("the task {} gives classes, which have no units", task.name());
  Scaling& output = model.output_scaling;
  const int64_t channels = output.channels();
  if (chosen.output_mean)
    output.mean = for_each_channel("output_mean", *chosen.output_mean, channels);
  if (chosen.output_deviation)
    output.deviation = for_each_channel("output_deviation", *chosen.output_deviation, channels);
}

Model as_chosen(Model model, const Choices& chosen, Device device, Purpose purpose) {
  model.text = chosen.text();
  apply_output_choices(chosen, model);
  apply_input_choices(chosen, model);
  model.seed = chosen.seed.value_or(0);
  model.validate(device);
  if (purpose == Purpose::answering && device == Device::cpu()) model.network->pack_weights();
  return model;
}

}  // namespace

Model open_model(const Readable& source, const Choices& chosen, Device device, Warnings& warnings,
                 Purpose purpose) {
  Model model = read_any_model(source, chosen, device, warnings, purpose);
  if (source.path()) model.files.push_back(*source.path());
  return as_chosen(std::move(model), chosen, device, purpose);
}

Model open_model_or_name(const Path& given, const Choices& chosen, Device device,
                         const DownloadListener& listener, Warnings& warnings) {
  if (const NamedWeights* weights = weights_called(given.native())) {
    Model model = fetch_backbone(*weights, device, listener, warnings).classifier;
    return as_chosen(std::move(model), chosen, device, Purpose::answering);
  }
  const std::string name = given.string();
  if (std::error_code absent; backbone_called(name.substr(0, name.find('.'))) &&
                              !looks_like_a_model(given) && !exists(given, absent))
    fail("{}", explain_unknown_weights(name));
  return open_model(given, chosen, device, warnings);
}

void apply_input_choices(const Choices& chosen, Model& model) {
  const bool frames = chosen.fit || chosen.filter || chosen.crop_fraction;
  if (model.table && (frames || chosen.size || chosen.mean || chosen.deviation))
    fail<UsageError>("the model takes a table, so it has no pictures to preprocess");
  if (frames && model.task->is_dense())
    fail<UsageError>("the task {} takes pictures at their own size", model.task->name());
  Preprocessing& input = model.preprocessing;
  if (chosen.size) input.size = *chosen.size;
  if (chosen.fit || chosen.crop_fraction) {
    input.fit = chosen.fit.value_or(Fit::crop);
    input.crop_fraction =
        chosen.crop_fraction.value_or(chosen.fit == Fit::crop ? input.crop_fraction : 1);
  }
  if (chosen.filter) input.filter = *chosen.filter;
  const int64_t channels = input.scaling.channels();
  if (chosen.mean) input.scaling.mean = for_each_channel("mean", *chosen.mean, channels);
  if (chosen.deviation)
    input.scaling.deviation = for_each_channel("deviation", *chosen.deviation, channels);
}

Network open_network(const Path& path, Device device) {
  if (looks_like_onnx(path)) return load_onnx_network(path, device);
  if (!holds_backbone_weights(path)) return load_network(path, device);
  Warnings unheard;
  return std::move(*load_backbone(path, nullptr, Head::needed, device, unheard).classifier.network);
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
