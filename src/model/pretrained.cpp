#include "model/pretrained.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "base/errors.hpp"
#include "graph/tensor_data.hpp"
#include "model/safetensors.hpp"
#include "model/timm_config.hpp"
#include "nn/analysis/head.hpp"
#include "zoo/networks.hpp"

namespace convoy::detail {
namespace {

const nn::NamedTensor* tensor_called(const nn::NamedTensors& tensors, const std::string& name) {
  const auto found = std::ranges::find(tensors, name, &nn::NamedTensor::name);
  return found == tensors.end() ? nullptr : &*found;
}

void take_values(const std::string& origin, const nn::NamedTensor& given, const Tensor& target) {
  if (given.tensor.shape() != target.shape()) {
    fail<ShapeError>("{} has {} as {}, but the network's is {}", origin, given.name,
                     type_of(given.tensor), type_of(target));
  }
  const Tensor values = given.tensor.to(target.dtype());
  if (!std::ranges::all_of(values.to_values(), [](float value) { return std::isfinite(value); }))
    fail("{} has values in {} that are not finite", origin, given.name);
  target.assign(values.to(target.device()));
}

/// Leaves the tensors named in `kept` as they are. Gives the keys that the network has no use for.
std::vector<std::string> take_state(const std::string& origin, const nn::NamedTensors& offered,
                                    const Network& network, const std::vector<std::string>& kept) {
  const nn::NamedTensors state = network.state();
  std::vector<std::string> missing;
  for (const auto& [name, tensor] : state) {
    if (std::ranges::count(kept, name) > 0) continue;
    if (const nn::NamedTensor* given = tensor_called(offered, name)) {
      take_values(origin, *given, tensor);
    } else {
      missing.push_back(name);
    }
  }
  std::vector<std::string> unused;
  for (const auto& [name, tensor] : offered) {
    // PyTorch's batch norm counts its batches, for a kind of averaging that Convoy does not use.
    if (!tensor_called(state, name) && !name.ends_with("num_batches_tracked"))
      unused.push_back(name);
  }
  if (!missing.empty()) {
    fail("{} lacks {}{}{}", origin, fmt::join(missing, ", "),
         unused.empty() ? "" : "; and the network has no use for ", fmt::join(unused, ", "));
  }
  return unused;
}

void warn_of_unused(const std::string& origin, const std::vector<std::string>& unused,
                    Warnings& warnings) {
  if (unused.empty()) return;
  warnings.push_back(
      fmt::format("of {}, the network has no use for {}", origin, fmt::join(unused, ", ")));
}

/// A key that a plain ResNet lacks belongs to another architecture. Only where the head may be
/// replaced can keys beside the backbone, such as those of a projection head, be left out.
void refuse_other_architecture(const std::string& origin, std::vector<std::string> unused,
                               Head head) {
  const auto is_beside_backbone = [](const std::string& key) {
    constexpr std::array parts{"conv1.", "bn1.", "act1.", "maxpool.", "layer"};
    return std::ranges::none_of(parts, [&](const char* part) { return key.starts_with(part); });
  };
  if (head == Head::optional) std::erase_if(unused, is_beside_backbone);
  if (unused.empty()) return;
  constexpr size_t most_shown = 4;
  fail(
      "{} is not of the plain ResNet that Convoy builds, which has no use for {}{}; export the "
      "network to ONNX",
      origin, fmt::join(std::span(unused).first(std::min(unused.size(), most_shown)), ", "),
      unused.size() > most_shown ? fmt::format(" and {} more", unused.size() - most_shown) : "");
}

std::unique_ptr<nn::Module> resnet_for(const nn::NamedTensors& weights, int64_t classes) {
  // A block counts if any of its keys is there, so that the others are reported as missing.
  std::array<int, 4> depths{1, 1, 1, 1};
  const auto has_block = [&](size_t stage, int block) {
    return std::ranges::any_of(
        weights, [prefix = fmt::format("layer{}.{}.", stage + 1, block)](const auto& named) {
          return named.name.starts_with(prefix);
        });
  };
  for (size_t stage = 0; stage < depths.size(); ++stage) {
    while (has_block(stage, depths.at(stage))) ++depths.at(stage);
  }
  return make_resnet(depths, tensor_called(weights, "layer1.0.conv3.weight") != nullptr, classes);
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

}  // namespace

void load_weights(const Path& path, const Network& network, Warnings& warnings) {
  const nn::NamedTensors offered = read_safetensors(path).tensors;
  const nn::NamedTensors state = network.state();
  std::vector<std::string> kept = head_of(network);
  const nn::NamedTensor* given = kept.empty() ? nullptr : tensor_called(offered, kept.front());
  const size_t axis = output_axis_of_head(network);
  const auto is_for_other_outputs = [&] {
    const Shape& theirs = given->tensor.shape();
    Shape ours = tensor_called(state, given->name)->tensor.shape();
    if (theirs == ours || theirs.size() != ours.size()) return false;
    ours[axis] = theirs[axis];
    return theirs == ours;
  };
  if (!given || !is_for_other_outputs()) kept.clear();
  warn_of_unused(path.string(), take_state(path.string(), offered, network, kept), warnings);
  if (!kept.empty()) {
    warnings.push_back(fmt::format("{} is for {}, so there are new values for {}", path.string(),
                                   counted(given->tensor.shape()[axis], "output"),
                                   fmt::join(kept, " and ")));
  }
}

bool holds_resnet_weights(const Readable& source) {
  const std::vector<std::string> keys = safetensors_keys(source);
  const auto has = [&](std::string_view key) { return std::ranges::count(keys, key) > 0; };
  return !has("convoy.version") && has("conv1.weight") && has("layer4.0.conv1.weight");
}

Model load_resnet(const Readable& source, const std::optional<std::string>& network, Head head,
                  Device device, Warnings& warnings, const Choices* chosen) {
  const nn::NamedTensors weights = read_safetensors(source).tensors;
  const nn::NamedTensor* last = tensor_called(weights, "fc.weight");
  const int64_t classes = last && last->tensor.rank() == 2 ? last->tensor.dim(0) : 1;
  const std::optional<TimmConfig> config =
      source.path() ? read_timm_config(config_beside(*source.path()), last != nullptr)
                    : std::nullopt;
  if (config && chosen) require_known_framing(*config, config_beside(*source.path()), *chosen);
  Model model{.task = task_called("classify"),
              .preprocessing = config ? config->preprocessing : usual_resnet_preprocessing(),
              .names = numbered_classes(classes)};
  if (source.path()) model.files.push_back(config_beside(*source.path()));
  const auto module =
      network ? make_named_network(*network, classes) : resnet_for(weights, classes);
  model.network = std::make_shared<Network>(Network::record(*module, model.input_type(2), device));
  model.network->set_training(false);
  const bool is_headless = !last && head == Head::optional;
  const std::vector<std::string> unused =
      take_state(source.name(), weights, *model.network,
                 is_headless ? head_of(*model.network) : std::vector<std::string>{});
  refuse_other_architecture(source.name(), unused, head);
  warn_of_unused(source.name(), unused, warnings);
  if (!config && chosen && !(chosen->mean && chosen->deviation)) {
    warnings.push_back(fmt::format(
        "{} has no config.json of timm's beside it, so it is taken to be a plain ResNet with "
        "ImageNet's normalization; give --mean and --deviation",
        source.name()));
  }
  return model;
}

}  // namespace convoy::detail
