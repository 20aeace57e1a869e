#include "zoo/networks.hpp"

#include <cmath>

#include "base/errors.hpp"
#include "convoy/layers.hpp"

namespace convoy::detail {
namespace {

using namespace nn;

struct ConvShape {
  int64_t channels, kernel, stride;
};

/// It keeps the size but for its stride, and starts from He's values, counted by its outputs.
Conv2d residual_conv(const ConvShape& shape) {
  const double deviation =
      std::sqrt(2 / static_cast<double>(shape.channels * shape.kernel * shape.kernel));
  return {shape.channels,
          shape.kernel,
          {.stride = shape.stride, .padding = shape.kernel / 2},
          {.bias = false, .init = Init::normal(deviation)}};
}

/// Convolutions with batch norm and relu, whose last relu comes after the input has been added.
class ResidualBlock : public Module {
 public:
  ResidualBlock(const std::vector<ConvShape>& convs, const std::optional<ConvShape>& projection) {
    for (const ConvShape& shape : convs) {
      const size_t number = path_.size() + 1;
      path_.push_back({&add(fmt::format("conv{}", number), residual_conv(shape)),
                       &add(fmt::format("bn{}", number), BatchNorm())});
    }
    if (projection)
      shortcut_ = &add("downsample", Sequential(residual_conv(*projection), BatchNorm()));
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

class ResNet : public Module {
 public:
  ResNet(const std::array<int, 4>& depths, bool has_bottlenecks, int64_t outputs) {
    int64_t channels = 64;
    layers_ = {&add("conv1", residual_conv({channels, 7, 2})), &add("bn1", BatchNorm()),
               &add("relu", Function(relu)),
               &add("maxpool", MaxPool2d(3, {.stride = 2, .padding = 1}))};
    for (size_t stage = 0; stage < depths.size(); ++stage) {
      const int64_t width = 64 << stage;
      Sequential blocks;
      for (int i = 0; i < depths.at(stage); ++i) {
        const int64_t stride = stage > 0 && i == 0 ? 2 : 1;
        const auto convs =
            has_bottlenecks
                ? std::vector<ConvShape>{{width, 1, 1}, {width, 3, stride}, {4 * width, 1, 1}}
                : std::vector<ConvShape>{{width, 3, stride}, {width, 3, 1}};
        const bool widens = std::exchange(channels, convs.back().channels) != convs.back().channels;
        blocks.append(ResidualBlock(
            convs, widens ? std::optional(ConvShape{channels, 1, stride}) : std::nullopt));
      }
      layers_.push_back(&add(fmt::format("layer{}", stage + 1), std::move(blocks)));
    }
    layers_.insert(layers_.end(),
                   {&add("avgpool", Function(global_avg_pool2d)), &add("fc", Linear(outputs))});
  }

 private:
  Tensor forward(const Tensor& x) override {
    Tensor y = x;
    for (Module* next : layers_) y = (*next)(y);
    return y;
  }

  std::vector<Module*> layers_;
};

}  // namespace

std::unique_ptr<nn::Module> make_resnet(const std::array<int, 4>& depths, bool has_bottlenecks,
                                        int64_t outputs) {
  return std::make_unique<ResNet>(depths, has_bottlenecks, outputs);
}

std::unique_ptr<nn::Module> make_resnet18(int64_t outputs) {
  return make_resnet({2, 2, 2, 2}, false, outputs);
}

std::unique_ptr<nn::Module> make_resnet50(int64_t outputs) {
  return make_resnet({3, 4, 6, 3}, true, outputs);
}

}  // namespace convoy::detail
