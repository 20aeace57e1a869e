// Residual networks (He et al., 2015), with torchvision's structure, names and initial values.
#include <algorithm>

#include "base/errors.hpp"
#include "zoo/backbone.hpp"

namespace convoy::detail {
namespace {

using namespace nn;

struct ConvShape {
  int64_t channels, kernel, stride = 1, dilation = 1;

  [[nodiscard]] Conv2d layer() const {
    return conv_before_norm(channels, kernel, stride, 1, dilation);
  }
};

/// Convolutions with batch norm and relu, whose last relu comes after the input has been added.
class ResidualBlock : public Module {
 public:
  ResidualBlock(const std::vector<ConvShape>& convs, int64_t inputs, int64_t stride) {
    for (const ConvShape& shape : convs) {
      const size_t number = path_.size() + 1;
      path_.push_back({&add(fmt::format("conv{}", number), shape.layer()),
                       &add(fmt::format("bn{}", number), BatchNorm())});
    }
    if (const int64_t channels = convs.back().channels; channels != inputs)
      shortcut_ =
          &add("downsample", Sequential(conv_before_norm(channels, 1, stride), BatchNorm()));
  }

 private:
  Tensor forward(const Tensor& x) override {
    Tensor y;
    for (const auto& [conv, norm] : path_) y = (*norm)((*conv)(y.defined() ? relu(y) : x));
    return relu(y + (shortcut_ ? (*shortcut_)(x) : x));
  }

  std::vector<std::array<Module*, 2>> path_;
  Module* shortcut_ = nullptr;
};

struct ResNet {
  std::string_view name;
  /// The blocks of each stage.
  std::array<int, 4> depths;
  bool has_bottlenecks;

  [[nodiscard]] Architecture architecture() const {
    return {std::string(name), Family::resnet, *this};
  }

  Backbone operator()(int64_t outputs, int64_t output_stride) const {
    Backbone net;
    Atrous atrous(4, output_stride);
    int64_t channels = 64;
    net.extend_body("conv1", conv_before_norm(channels, 7, 2), 2);
    net.extend_body("bn1", BatchNorm());
    net.extend_body("relu", Function(relu));
    net.extend_body("maxpool", MaxPool2d(3, {.stride = 2, .padding = 1}), 2);
    for (size_t stage = 0; stage < depths.size(); ++stage) {
      const int64_t width = 64 << stage;
      for (int i = 0; i < depths.at(stage); ++i) {
        const int64_t nominal = stage > 0 && i == 0 ? 2 : 1;
        const auto [stride, dilation, next_dilation] = atrous.take(nominal);
        const auto convs =
            has_bottlenecks
                ? std::vector<ConvShape>{{width, 1}, {width, 3, stride, dilation}, {4 * width, 1}}
                : std::vector<ConvShape>{{width, 3, stride, dilation},
                                         {width, 3, 1, next_dilation}};
        const int64_t inputs = std::exchange(channels, convs.back().channels);
        net.extend_body(fmt::format("layer{}.{}", stage + 1, i),
                        ResidualBlock(convs, inputs, stride), nominal);
      }
    }
    net.extend_classifier("avgpool", Function(global_avg_pool2d));
    net.extend_classifier("fc", Linear(outputs));
    return net;
  }
};

constexpr auto resnet_sizes = std::to_array<ResNet>({
    {"resnet18", {2, 2, 2, 2}, false},
    {"resnet26", {2, 2, 2, 2}, true},
    {"resnet34", {3, 4, 6, 3}, false},
    {"resnet50", {3, 4, 6, 3}, true},
    {"resnet101", {3, 4, 23, 3}, true},
    {"resnet152", {3, 8, 36, 3}, true},
    {"resnet200", {3, 24, 36, 3}, true},
});

}  // namespace

std::vector<Architecture> resnets() {
  std::vector<Architecture> all(resnet_sizes.size());
  std::ranges::transform(resnet_sizes, all.begin(), &ResNet::architecture);
  return all;
}

Architecture resnet_with(const WeightShapes& weights) {
  ResNet found{"ResNet", {}, weights.contains("layer1.0.conv3.weight")};
  for (int stage = 1; int& depth : found.depths)
    depth = std::max(count_blocks(weights, fmt::format("layer{}.", stage++)), 1);
  return found.architecture();
}

}  // namespace convoy::detail
