#include "zoo/backbone.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"

namespace convoy::detail {

Tensor Block::forward(const Tensor& x) {
  Tensor y = x;
  for (Module* layer : layers_) y = (*layer)(y);
  return adds_input_ ? y + x : y;
}

Tensor Backbone::forward(const Tensor& x) {
  constexpr int64_t first_stride = 4;
  Tensors features{x};
  Tensor y = x;
  for (int64_t reached = 1; const auto& [name, layer, stride] : body_) {
    if (stride > 1 && reached >= first_stride) features.push_back(y);
    y = (*layer)(y);
    reached *= stride;
  }
  features.push_back(y);
  if (head_) return head_(features);
  for (Module* layer : classifier_) y = (*layer)(y);
  return y;
}

const std::string& Backbone::end_of_third_stage() const {
  const auto last = std::find_if(body_.rbegin(), body_.rend(),
                                 [](const Stage& stage) { return stage.stride > 1; });
  return std::next(last)->name;
}

nn::Conv2d conv_before_norm(int64_t channels, int64_t kernel, int64_t stride, int64_t groups,
                            int64_t dilation) {
  const int64_t fan_out = channels / groups * kernel * kernel;
  if (kernel == 1) dilation = 1;
  return {
      channels,
      kernel,
      {.stride = stride, .padding = kernel / 2 * dilation, .dilation = dilation, .groups = groups},
      {.bias = false, .init = nn::Init::normal(std::sqrt(2 / static_cast<double>(fan_out)))}};
}

const std::vector<Architecture>& architectures() {
  static const std::vector<Architecture> all = [] {
    std::vector<Architecture> found;
    for (const auto members : {resnets, mobile_networks, convnexts})
      std::ranges::copy(members(), std::back_inserter(found));
    return found;
  }();
  return all;
}

const Architecture* architecture_called(std::string_view name) {
  const auto found = std::ranges::find(architectures(), name, &Architecture::name);
  return found == architectures().end() ? nullptr : &*found;
}

std::optional<Family> family_with_keys(const std::vector<std::string>& keys) {
  const auto has = [&](std::string_view key) { return std::ranges::count(keys, key) > 0; };
  if (has("conv1.weight") && has("layer4.0.conv1.weight")) return Family::resnet;
  if (has("conv_stem.weight") && has("blocks.0.0.bn1.weight")) return Family::mobile;
  if (has("stem.0.weight") && has("stages.3.blocks.0.conv_dw.weight")) return Family::convnext;
  return std::nullopt;
}

bool is_key_of_a_body(std::string_view key) {
  constexpr std::array parts{"conv1.",     "bn1.",    "act1.", "maxpool.", "layer",
                             "conv_stem.", "blocks.", "stem.", "stages.",  "norm_pre."};
  return std::ranges::any_of(parts, [&](const char* part) { return key.starts_with(part); });
}

int count_blocks(const WeightShapes& weights, const std::string& prefix) {
  for (int count = 0;; ++count) {
    const std::string block = fmt::format("{}{}.", prefix, count);
    const auto next = weights.lower_bound(block);
    if (next == weights.end() || !next->first.starts_with(block)) return count;
  }
}

int64_t outputs_in(const WeightShapes& weights, std::string_view key) {
  const auto found = weights.find(key);
  return found == weights.end() || found->second.empty() ? 0 : found->second[0];
}

std::optional<Architecture> architecture_with(Family family, const WeightShapes& weights) {
  if (family == Family::resnet) return resnet_with(weights);
  return family == Family::mobile ? mobile_network_with(weights) : convnext_with(weights);
}

std::optional<Architecture> architecture_within(const nn::Module& network) {
  std::vector<std::string> keys;
  WeightShapes shapes;
  for (const auto& [name, tensor] : network.state()) {
    keys.push_back(name);
    shapes[name] = tensor.shape();
  }
  const std::optional<Family> family = family_with_keys(keys);
  return family ? architecture_with(*family, shapes) : std::nullopt;
}

}  // namespace convoy::detail
