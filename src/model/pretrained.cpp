#include "model/pretrained.hpp"

#include <algorithm>
#include <span>

#include "model/safetensors.hpp"
#include "model/timm_config.hpp"
#include "model/weights.hpp"
#include "nn/analysis/head.hpp"
#include "nn/module_state.hpp"
#include "zoo/networks.hpp"

namespace convoy::detail {
namespace {

/// A key that the network lacks belongs to another architecture. Only where the head may be
/// replaced can keys beside the backbone, such as those of a projection head, be left out.
void refuse_other_architecture(const Pretrained& backbone, std::vector<std::string> unused,
                               Head head) {
  if (head == Head::optional) std::erase_if(unused, std::not_fn(is_key_of_a_body));
  if (unused.empty()) return;
  constexpr size_t most_shown = 4;
  fail(
      "{} is not of the plain {} that Convoy builds, which has no use for {}{}; export the "
      "network to ONNX",
      backbone.origin, backbone.architecture.name,
      fmt::join(std::span(unused).first(std::min(unused.size(), most_shown)), ", "),
      unused.size() > most_shown ? fmt::format(" and {} more", unused.size() - most_shown) : "");
}

Architecture architecture_of(const std::string& origin, Family family,
                             const nn::NamedTensors& weights) {
  WeightShapes shapes;
  for (const auto& [name, tensor] : weights) shapes[name] = tensor.shape();
  if (std::optional<Architecture> found = architecture_with(family, shapes)) return *found;
  fail("{} is of no architecture that Convoy builds; export the network to ONNX", origin);
}

/// The rows of the classifier's weight, under the name that any family gives it.
std::optional<int64_t> classes_in(const nn::NamedTensors& weights) {
  for (const char* key : {"fc.weight", "classifier.weight", "head.fc.weight"}) {
    if (const nn::NamedTensor* last = tensor_called(weights, key))
      return last->tensor.rank() == 2 ? last->tensor.dim(0) : 1;
  }
  return std::nullopt;
}

/// Makes the classifier, which has its preprocessing already.
void build_classifier(Pretrained& backbone, const nn::NamedTensors& weights, Head head,
                      Device device, Warnings& warnings) {
  const std::optional<int64_t> classes = classes_in(weights);
  Model& model = backbone.classifier;
  model.task = task_called("classify");
  model.names = numbered_classes(classes.value_or(1));
  Backbone module = backbone.architecture.make(classes.value_or(1));
  const bool is_headless = !classes && head == Head::optional;
  const BlankParameters blank;
  model.network = std::make_shared<Network>(Network::record(module, model.input_type(2), device));
  model.network->set_training(false);
  const std::vector<std::string> unused =
      take_state(backbone.origin, weights, *model.network,
                 is_headless ? head_of(*model.network) : std::vector<std::string>{});
  refuse_other_architecture(backbone, unused, head);
  warn_of_unused(backbone.origin, unused, warnings);
}

Path config_beside(Path weights) { return weights.replace_filename("config.json"); }

void require_known_framing(const TimmConfig& config, const Path& path, const Choices& chosen) {
  if (config.unknown_filter && !chosen.filter) {
    fail("{} asks for the interpolation '{}', which Convoy lacks; choose another with --filter",
         path.string(), *config.unknown_filter);
  }
  if (config.unknown_fit && !chosen.fit && !chosen.crop_fraction) {
    fail("{} asks for {}, which Convoy lacks; choose another framing with --fit", path.string(),
         *config.unknown_fit);
  }
}

/// A picture whose channels are all alike gets the same answer as before. Each of the old channels
/// shares its filters out among the new ones that take its turn.
Tensor filters_for_channels(const Tensor& filters, int64_t channels) {
  const int64_t before = filters.dim(1);
  if (channels <= before) return channel_sum(filters, channels);
  Tensors parts;
  for (int64_t c = 0; c < channels; ++c) {
    const int64_t turn = c % before, sharers = ceil_div(channels - turn, before);
    parts.push_back(slice(filters, 1, turn, turn + 1) / static_cast<double>(sharers));
  }
  return concat(parts, 1);
}

}  // namespace

void Pretrained::copy_into(const Network& network, bool takes_head) const {
  const nn::NamedTensors offered = classifier.network->state();
  const std::vector<std::string> head = head_of(network);
  for (const auto& [name, tensor] : network.state()) {
    const nn::NamedTensor* given = tensor_called(offered, name);
    if (!given || (!takes_head && std::ranges::count(head, name) > 0)) continue;
    const Tensor& values = given->tensor;
    const bool is_alike = values.shape() == tensor.shape();
    tensor.assign(
        (is_alike ? values : filters_for_channels(values, tensor.dim(1))).to(tensor.device()));
  }
}

bool has_keys_of_a_backbone(const Readable& source) {
  return family_with_keys(safetensors_keys(source)).has_value();
}

bool holds_backbone_weights(const Readable& source) {
  const std::vector<std::string> keys = safetensors_keys(source);
  return std::ranges::count(keys, "convoy.version") == 0 && family_with_keys(keys);
}

Pretrained load_backbone(const Readable& source, const Architecture* architecture, Head head,
                         Device device, Warnings& warnings, const Choices* chosen) {
  const nn::NamedTensors weights = read_safetensors(source).tensors;
  const Family family = family_with_keys(safetensors_keys(source)).value();
  const std::optional<Path> path = source.path();
  const std::optional<TimmConfig> config =
      path ? read_timm_config(config_beside(*path), family, classes_in(weights).has_value())
           : std::nullopt;
  const NamedWeights* known = path && !config ? named_weights_in(*path) : nullptr;
  if (config && chosen) require_known_framing(*config, config_beside(*path), *chosen);
  const double crop = known ? known->crop_fraction : family == Family::resnet ? 0.95 : 0.875;
  Pretrained backbone{
      source.name(),
      architecture ? *architecture : architecture_of(source.name(), family, weights),
      {.preprocessing = config ? config->preprocessing : usual_timm_preprocessing(crop)}};
  if (path) backbone.classifier.files.push_back(config_beside(*path));
  build_classifier(backbone, weights, head, device, warnings);
  if (!config && !known && chosen && !(chosen->mean && chosen->deviation)) {
    warnings.push_back(fmt::format(
        "{} has no config.json of timm's beside it, so it is taken to be a plain {} with "
        "ImageNet's normalization; give --mean and --deviation",
        source.name(), backbone.architecture.name));
  }
  return backbone;
}

Pretrained fetch_backbone(const NamedWeights& weights, Device device,
                          const DownloadListener& listener, Warnings& warnings) {
  const std::string contents = fetch_weights(weights, listener, warnings);
  Pretrained backbone{std::string(weights.name),
                      *backbone_called(weights.name),
                      {.preprocessing = usual_timm_preprocessing(weights.crop_fraction)}};
  build_classifier(backbone, read_safetensors({backbone.origin, contents}).tensors, Head::needed,
                   device, warnings);
  return backbone;
}

}  // namespace convoy::detail
