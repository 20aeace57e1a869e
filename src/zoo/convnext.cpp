// ConvNeXt (Liu et al., 2022).
#include <algorithm>

#include "base/errors.hpp"
#include "zoo/backbone.hpp"

namespace convoy::detail {
namespace {

using namespace nn;

constexpr Init small_normal{Init::Kind::normal, 0.02};

Tensor for_each_pixel(const Tensor& of_channels) { return reshape(of_channels, {1, -1, 1, 1}); }

/// Layer norm over each pixel's channels.
class ChannelNorm : public Module {
  Tensor forward(const Tensor& x) override {
    const Tensor weight = parameter("weight", {x.dim(1)}, Init::constant(1));
    const Tensor bias = parameter("bias", {x.dim(1)}, Init::constant(0));
    const Tensor centred = x - mean(x, {1}, true);
    return centred / sqrt(mean(square(centred), {1}, true) + 1e-6) * for_each_pixel(weight) +
           for_each_pixel(bias);
  }
};

/// A 1x1 convolution, whose weight the larger networks store as a matrix.
class ChannelMixing : public Module {
 public:
  ChannelMixing(int64_t channels, bool has_matrix) : channels_(channels), has_matrix_(has_matrix) {}

 private:
  Tensor forward(const Tensor& x) override {
    const Shape filters{channels_, x.dim(1), 1, 1};
    const Tensor weight =
        parameter("weight", has_matrix_ ? Shape{channels_, x.dim(1)} : filters, small_normal);
    return conv2d(x, has_matrix_ ? reshape(weight, {0, 0, 1, 1}) : weight,
                  parameter("bias", {channels_}, Init::constant(0)));
  }

  int64_t channels_;
  bool has_matrix_;
};

class ConvNextBlock : public Module {
 public:
  ConvNextBlock(int64_t channels, bool has_matrices, int64_t dilation)
      : layers_{&add("conv_dw",
                     Conv2d(channels, 7,
                            {.padding = 3 * dilation, .dilation = dilation, .groups = channels},
                            {.init = small_normal})),
                &add("norm", ChannelNorm()),
                &add("mlp.fc1", ChannelMixing(4 * channels, has_matrices)),
                &add("mlp.act", Function(gelu)),
                &add("mlp.fc2", ChannelMixing(channels, has_matrices))} {}

 private:
  Tensor forward(const Tensor& x) override {
    Tensor y = x;
    for (Module* layer : layers_) y = (*layer)(y);
    return y * for_each_pixel(parameter("gamma", {x.dim(1)}, Init::constant(1e-6))) + x;
  }

  std::array<Module*, 5> layers_;
};

struct ConvNext {
  std::string_view name;
  /// The blocks of each stage.
  std::array<int, 4> depths;
  /// Of the first stage. Each has twice the one before.
  int64_t channels;
  bool has_matrices;

  [[nodiscard]] Architecture architecture() const {
    return {std::string(name), Family::convnext, *this};
  }

  Backbone operator()(int64_t outputs, int64_t output_stride) const {
    Backbone net;
    Atrous atrous(4, output_stride);
    net.extend_body(
        "stem",
        Sequential(Conv2d(channels, 4, {.stride = 4}, {.init = small_normal}), ChannelNorm()), 4);
    for (size_t stage = 0; stage < depths.size(); ++stage) {
      const int64_t width = channels << stage;
      const auto [stride, dilation, next_dilation] = atrous.take(stage > 0 ? 2 : 1);
      if (stage > 0) {
        const int64_t overhang = stride == 1 ? dilation : 0;
        const ConvOptions patches{
            .stride = stride, .padding = {0, overhang, 0, overhang}, .dilation = dilation};
        net.extend_body(
            fmt::format("stages.{}.downsample", stage),
            Sequential(ChannelNorm(), Conv2d(width, 2, patches, {.init = small_normal})), 2);
      }
      for (int i = 0; i < depths.at(stage); ++i) {
        net.extend_body(fmt::format("stages.{}.blocks.{}", stage, i),
                        ConvNextBlock(width, has_matrices, next_dilation));
      }
    }
    net.extend_classifier("head.global_pool", Function(global_avg_pool2d));
    net.extend_classifier("head.norm", ChannelNorm());
    net.extend_classifier("head.fc", Linear(outputs));
    return net;
  }
};

constexpr auto convnext_sizes = std::to_array<ConvNext>({
    {"convnext_atto", {2, 2, 6, 2}, 40, false},
    {"convnext_femto", {2, 2, 6, 2}, 48, false},
    {"convnext_pico", {2, 2, 6, 2}, 64, false},
    {"convnext_nano", {2, 2, 8, 2}, 80, false},
    {"convnext_tiny", {3, 3, 9, 3}, 96, true},
    {"convnext_small", {3, 3, 27, 3}, 96, true},
    {"convnext_base", {3, 3, 27, 3}, 128, true},
    {"convnext_large", {3, 3, 27, 3}, 192, true},
});

}  // namespace

std::vector<Architecture> convnexts() {
  std::vector<Architecture> all(convnext_sizes.size());
  std::ranges::transform(convnext_sizes, all.begin(), &ConvNext::architecture);
  return all;
}

std::optional<Architecture> convnext_with(const WeightShapes& weights) {
  std::array<int, 4> depths{};
  for (int stage = 0; int& depth : depths)
    depth = count_blocks(weights, fmt::format("stages.{}.blocks.", stage++));
  for (const ConvNext& size : convnext_sizes) {
    if (size.depths == depths && size.channels == outputs_in(weights, "stem.0.weight"))
      return size.architecture();
  }
  return std::nullopt;
}

}  // namespace convoy::detail
