#include "train/starting_model.hpp"

#include <algorithm>

#include "model/model_file.hpp"
#include "model/open_model.hpp"
#include "model/pretrained.hpp"
#include "train/class_matching.hpp"

namespace convoy::detail {

namespace {

std::optional<Model> open_starting_model(const Recipe& asked, Device device, Warnings& warnings) {
  const Settings& settings = asked.settings;
  if (const std::optional<Path> file = asked.model_file()) {
    ModelOverrides overrides{.input = settings.input, .is_for_training = true};
    // A task for whole pictures may be the new one, and not the file's.
    if (settings.task && answers_by_pixel(*settings.task)) overrides.task = settings.task;
    return open_model(*file, overrides, device, warnings);
  }
  if (settings.weights && is_named_like_onnx(*settings.weights))
    asked.given.rethrow({"weights", "an ONNX file holds a whole network; give it to --model"});
  const bool may_be_resnet =
      asked.layers.empty() && settings.model.value_or("resnet").starts_with("resnet");
  if (!settings.weights || !may_be_resnet || !holds_resnet_weights(*settings.weights)) return {};
  return load_resnet(*settings.weights, settings.model, Head::optional, device, warnings);
}

}  // namespace

Past open_past(const Recipe& asked, Warnings& warnings) {
  Past past{open_starting_model(asked, Device::cpu(), warnings)};
  if (past.model) past.hold_out = past.model->hold_out;
  const std::optional<std::string>& weights = asked.settings.weights;
  if (weights && !past.hold_out &&
      std::ranges::count(safetensors_keys(*weights), "convoy.hold_out") > 0)
    past.hold_out = load_model(*weights, Device::cpu()).hold_out;
  return past;
}

bool needs_new_head(const Model& earlier, const TrainingData& data, const Settings& settings) {
  const SurveyedSamples& train = data.train;
  if (data.task != earlier.task) return true;
  // A head that is kept keeps its units, and the order of its classes.
  if (data.task == Task::regress)
    return earlier.recipe.empty() || train.numbers.names != earlier.names;
  if (settings.classes.value_or(earlier.names) != earlier.names && !are_all_places(earlier.names))
    return true;
  if (data.task == Task::segment) {
    const MaskCensus::Tally tally = train.masks.tally(earlier.masks);
    return tally.unknown > 0 || (earlier.recipe.empty() && std::ranges::count(tally.pixels, 0) > 0);
  }
  if (data.task != Task::classify) return false;
  // Some of a model's classes may be taught again by name. Numbers are no sign of being the same.
  const std::vector<std::string>& labels = train.labels.names;
  if (are_all_places(labels) && labels.size() != earlier.names.size()) return true;
  return std::ranges::count(match_classes(train.labels, earlier.names), -1) > 0;
}

}  // namespace convoy::detail
