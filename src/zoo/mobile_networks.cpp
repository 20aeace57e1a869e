// MobileNetV3 (Howard et al., 2019), MobileNetV4 (Qin et al., 2024) and EfficientNet (Tan and Le,
// 2019), which are tables of the same few blocks.
#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "zoo/backbone.hpp"

namespace convoy::detail {
namespace {

using namespace nn;
using Activation = Tensor (*)(const Tensor&);

/// To a multiple of 8, and down by no more than a tenth.
int64_t rounded_channels(double channels) {
  const int64_t nearest = std::max<int64_t>(static_cast<int64_t>(channels + 4) / 8 * 8, 8);
  return static_cast<double>(nearest) < 0.9 * channels ? nearest + 8 : nearest;
}

/// Squeeze and excitation: a gate for each channel, from the means of them all.
class ChannelGate : public Module {
 public:
  ChannelGate(int64_t channels, int64_t squeezed, Activation activation, Activation gate)
      : reduce_(&add("conv_reduce", Conv2d(squeezed, 1))),
        expand_(&add("conv_expand", Conv2d(channels, 1))),
        activation_(activation),
        gate_(gate) {}

 private:
  Tensor forward(const Tensor& x) override {
    return x * gate_((*expand_)(activation_((*reduce_)(global_avg_pool2d(x)))));
  }

  Module *reduce_, *expand_;
  Activation activation_, gate_;
};

enum class BlockKind : uint8_t { plain, separable, inverted, universal };
enum class Generation : uint8_t { mobilenet_v3, mobilenet_v4, efficientnet };

/// A row of a table: some blocks alike, of which the first has the stride.
struct BlockRow {
  BlockKind kind;
  int repeats;
  int64_t kernel, stride;
  double expansion;
  int64_t channels;
  Activation activation;
  bool has_gate = false;
  /// Of a universal block's depthwise convolution before it widens. A kernel of 0 is none.
  int64_t first_kernel = 0;
};
using BlockTable = std::vector<std::vector<BlockRow>>;

ChannelGate gate_for(Generation generation, int64_t inputs, int64_t wide) {
  if (generation == Generation::efficientnet) return {wide, inputs / 4, silu, sigmoid};
  return {wide, rounded_channels(static_cast<double>(wide) / 4), relu, hardsigmoid};
}

Block block_of(const BlockRow& row, int64_t inputs, Generation generation, Atrous::Step step) {
  Block block(row.kind != BlockKind::plain && row.stride == 1 && row.channels == inputs);
  int norms = 0;
  const auto convolve = [&](const std::string& name, Conv2d conv, bool activates) {
    const bool is_nested = row.kind == BlockKind::universal;
    const std::string norm = is_nested ? name + ".bn" : fmt::format("bn{}", ++norms);
    block.then(is_nested ? name + ".conv" : name, std::move(conv)).then(norm, BatchNorm());
    if (activates) block.then(norm + ".act", Function(row.activation));
  };
  const int64_t wide = rounded_channels(static_cast<double>(inputs) * row.expansion);
  const auto depthwise = [&] {
    return conv_before_norm(wide, row.kernel, step.stride, wide, step.dilation);
  };
  if (row.kind == BlockKind::plain) {
    convolve("conv", conv_before_norm(row.channels, row.kernel, step.stride, 1, step.dilation),
             true);
  } else if (row.kind == BlockKind::universal) {
    if (row.first_kernel > 0)
      convolve("dw_start", conv_before_norm(inputs, row.first_kernel, 1, inputs, step.dilation),
               false);
    convolve("pw_exp", conv_before_norm(wide, 1), true);
    if (row.kernel > 0) convolve("dw_mid", depthwise(), true);
    convolve("pw_proj", conv_before_norm(row.channels, 1), false);
  } else {
    const bool widens = row.kind == BlockKind::inverted;
    if (widens) convolve("conv_pw", conv_before_norm(wide, 1), true);
    convolve("conv_dw", depthwise(), true);
    if (row.has_gate) block.then("se", gate_for(generation, inputs, wide));
    convolve(widens ? "conv_pwl" : "conv_pw", conv_before_norm(row.channels, 1), false);
  }
  return block;
}

struct MobileNetwork {
  std::string name;
  Generation generation;
  BlockTable table;
  /// The channels of the first convolution, and of the last.
  int64_t stem, features;
  /// What the table's channels and repeats are multiplied by.
  double width = 1, depth = 1;

  /// The table with a row for each block.
  [[nodiscard]] BlockTable blocks() const {
    BlockTable stages;
    for (const std::vector<BlockRow>& rows : table) {
      std::vector<BlockRow>& stage = stages.emplace_back();
      for (BlockRow row : rows) {
        row.channels = rounded_channels(static_cast<double>(row.channels) * width);
        for (int i = 0; i < row.repeats * depth; ++i, row.stride = 1) stage.push_back(row);
      }
    }
    return stages;
  }

  [[nodiscard]] bool has_sizes_of(const WeightShapes& weights) const {
    constexpr std::array last_norms{"bn1", "bn2", "bn3", "pw_proj.bn"};
    for (int s = 0; const std::vector<BlockRow>& stage : blocks()) {
      const std::string prefix = fmt::format("blocks.{}.", s++);
      const std::string norm =
          fmt::format("{}0.{}.weight", prefix, last_norms.at(static_cast<size_t>(stage[0].kind)));
      if (count_blocks(weights, prefix) != std::ssize(stage) ||
          outputs_in(weights, norm) != stage[0].channels)
        return false;
    }
    return true;
  }

  [[nodiscard]] Architecture architecture() const { return {name, Family::mobile, *this}; }

  Backbone operator()(int64_t outputs, int64_t output_stride) const {
    Atrous atrous(2, output_stride);
    const Activation activation = table.back().back().activation;
    Backbone net;
    net.extend_body("conv_stem", conv_before_norm(stem, 3, 2), 2);
    net.extend_body("bn1", BatchNorm());
    net.extend_body("bn1.act", Function(activation));
    int64_t channels = stem;
    for (int s = 0; const std::vector<BlockRow>& stage : blocks()) {
      for (int i = 0; const BlockRow& row : stage) {
        net.extend_body(fmt::format("blocks.{}.{}", s, i++),
                        block_of(row, std::exchange(channels, row.channels), generation,
                                 atrous.take(row.stride)),
                        row.stride);
      }
      ++s;
    }
    const bool pools_last = generation == Generation::efficientnet;
    if (!pools_last) net.extend_classifier("global_pool", Function(global_avg_pool2d));
    if (generation == Generation::mobilenet_v3) {
      net.extend_classifier("conv_head", Conv2d(features, 1));
    } else {
      net.extend_classifier("conv_head", conv_before_norm(features, 1));
      net.extend_classifier(pools_last ? "bn2" : "norm_head", BatchNorm());
    }
    net.extend_classifier("act2", Function(activation));
    if (pools_last) net.extend_classifier("global_pool", Function(global_avg_pool2d));
    net.extend_classifier("classifier", Linear(outputs));
    return net;
  }
};

std::vector<MobileNetwork> mobile_sizes() {
  using enum BlockKind;
  using enum Generation;
  constexpr bool gated = true;
  // clang-format off
  // kind, repeats, kernel, stride, expansion, channels, activation
  const BlockTable v3_small{
      {{separable, 1, 3, 2, 1, 16, relu, gated}},
      {{inverted, 1, 3, 2, 4.5, 24, relu}, {inverted, 1, 3, 1, 3.67, 24, relu}},
      {{inverted, 1, 5, 2, 4, 40, hardswish, gated}, {inverted, 2, 5, 1, 6, 40, hardswish, gated}},
      {{inverted, 2, 5, 1, 3, 48, hardswish, gated}},
      {{inverted, 3, 5, 2, 6, 96, hardswish, gated}},
      {{plain, 1, 1, 1, 1, 576, hardswish}}};
  const BlockTable v3_large{
      {{separable, 1, 3, 1, 1, 16, relu}},
      {{inverted, 1, 3, 2, 4, 24, relu}, {inverted, 1, 3, 1, 3, 24, relu}},
      {{inverted, 3, 5, 2, 3, 40, relu, gated}},
      {{inverted, 1, 3, 2, 6, 80, hardswish}, {inverted, 1, 3, 1, 2.5, 80, hardswish},
       {inverted, 2, 3, 1, 2.3, 80, hardswish}},
      {{inverted, 2, 3, 1, 6, 112, hardswish, gated}},
      {{inverted, 3, 5, 2, 6, 160, hardswish, gated}},
      {{plain, 1, 1, 1, 1, 960, hardswish}}};
  const BlockTable v4_small{
      {{plain, 1, 3, 2, 1, 32, relu}, {plain, 1, 1, 1, 1, 32, relu}},
      {{plain, 1, 3, 2, 1, 96, relu}, {plain, 1, 1, 1, 1, 64, relu}},
      {{universal, 1, 5, 2, 3, 96, relu, false, 5}, {universal, 4, 3, 1, 2, 96, relu},
       {universal, 1, 0, 1, 4, 96, relu, false, 3}},
      {{universal, 1, 3, 2, 6, 128, relu, false, 3}, {universal, 1, 5, 1, 4, 128, relu, false, 5},
       {universal, 1, 5, 1, 4, 128, relu}, {universal, 1, 5, 1, 3, 128, relu},
       {universal, 2, 3, 1, 4, 128, relu}},
      {{plain, 1, 1, 1, 1, 960, relu}}};
  const BlockTable efficient{
      {{separable, 1, 3, 1, 1, 16, silu, gated}},
      {{inverted, 2, 3, 2, 6, 24, silu, gated}},
      {{inverted, 2, 5, 2, 6, 40, silu, gated}},
      {{inverted, 3, 3, 2, 6, 80, silu, gated}},
      {{inverted, 3, 5, 1, 6, 112, silu, gated}},
      {{inverted, 4, 5, 2, 6, 192, silu, gated}},
      {{inverted, 1, 3, 1, 6, 320, silu, gated}}};
  // clang-format on
  return {{"mobilenetv3_small_050", mobilenet_v3, v3_small, 16, 1024, 0.5},
          {"mobilenetv3_small_075", mobilenet_v3, v3_small, 16, 1024, 0.75},
          {"mobilenetv3_small_100", mobilenet_v3, v3_small, 16, 1024},
          {"mobilenetv3_large_075", mobilenet_v3, v3_large, 16, 1280, 0.75},
          {"mobilenetv3_large_100", mobilenet_v3, v3_large, 16, 1280},
          {"mobilenetv4_conv_small_050", mobilenet_v4, v4_small, 32, 1280, 0.5},
          {"mobilenetv4_conv_small", mobilenet_v4, v4_small, 32, 1280},
          {"efficientnet_b0", efficientnet, efficient, 32, 1280},
          {"efficientnet_b1", efficientnet, efficient, 32, 1280, 1, 1.1},
          {"efficientnet_b2", efficientnet, efficient, 32, 1408, 1.1, 1.2},
          {"efficientnet_b3", efficientnet, efficient, 40, 1536, 1.2, 1.4},
          {"efficientnet_b4", efficientnet, efficient, 48, 1792, 1.4, 1.8}};
}

}  // namespace

std::vector<Architecture> mobile_networks() {
  std::vector<Architecture> all;
  std::ranges::transform(mobile_sizes(), std::back_inserter(all), &MobileNetwork::architecture);
  return all;
}

std::optional<Architecture> mobile_network_with(const WeightShapes& weights) {
  for (const MobileNetwork& size : mobile_sizes()) {
    if (size.has_sizes_of(weights)) return size.architecture();
  }
  return std::nullopt;
}

}  // namespace convoy::detail
