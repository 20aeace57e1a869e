// The built-in layers. Where PyTorch has a layer, the parameters have its names, shapes and initial
// values. An operator without parameters needs no class: see `layer`.
#pragma once

#include <optional>
#include <type_traits>

#include "convoy/module.hpp"
#include "convoy/ops.hpp"

namespace CONVOY_EXPORT convoy {
namespace nn {

/// A layer from an operator and its further arguments, as in `layer(leaky_relu, 0.2)`.
template <class... Parameters>
Function layer(Tensor (*function)(const Tensor&, Parameters...),
               const std::decay_t<Parameters>&... arguments) {
  return Function([=](const Tensor& x) { return function(x, arguments...); });
}

struct WeightOptions {
  bool bias = true;
  /// The probability with which training masks each weight.
  double dropout = 0;
  /// By default, uniform within 1 / sqrt(inputs to one output).
  std::optional<Init> init = {};
};

/// What the layers with a weight and a bias share.
class Weighted : public Module {
 protected:
  explicit Weighted(const WeightOptions& options) : options_(options) {}

  struct Weights {
    Tensor weight;
    /// Undefined when the layer has none.
    Tensor bias;
  };
  /// The last `summed_axes` of the weight hold the inputs to one output.
  Weights weights(const Shape& weight_shape, size_t summed_axes, const Shape& bias_shape);

 private:
  WeightOptions options_;
};

class Linear : public Weighted {
 public:
  explicit Linear(int64_t outputs, const WeightOptions& weights = {})
      : Weighted(weights), outputs_(outputs) {}

 private:
  Tensor forward(const Tensor& x) override;
  int64_t outputs_;
};

/// A layer with `channels` filters of one size, and options of its operator's.
template <class Options>
class Filters : public Weighted {
 public:
  Filters(int64_t channels, Pair kernel, const Options& options = {},
          const WeightOptions& weights = {})
      : Weighted(weights), channels_(channels), kernel_(kernel), options_(options) {}

 private:
  Tensor forward(const Tensor& x) override;
  int64_t channels_;
  Pair kernel_;
  Options options_;
};

using Conv2d = Filters<ConvOptions>;
using ConvTranspose2d = Filters<ConvTransposeOptions>;
using PassThroughConv2d = Filters<PassThroughOptions>;
template <>
Tensor Conv2d::forward(const Tensor& x);
template <>
Tensor ConvTranspose2d::forward(const Tensor& x);
template <>
Tensor PassThroughConv2d::forward(const Tensor& x);

// These three keep to the picture size of their first call.

class LocallyConnected : public Weighted {
 public:
  LocallyConnected(int64_t channels, Pair kernel, const WeightOptions& weights = {})
      : Weighted(weights), channels_(channels), kernel_(kernel) {}

 private:
  Tensor forward(const Tensor& x) override;
  int64_t channels_;
  Pair kernel_;
};

class PositionBias : public Module {
  Tensor forward(const Tensor& x) override;
};

class PositionAffine : public Module {
  Tensor forward(const Tensor& x) override;
};

class BatchNorm : public Module {
 public:
  explicit BatchNorm(const BatchNormOptions& options = {}) : options_(options) {}

 private:
  Tensor forward(const Tensor& x) override;
  BatchNormOptions options_;
};

struct NormOptions {
  double epsilon = 1e-5;
};

class GroupNorm : public Module {
 public:
  explicit GroupNorm(int64_t groups, const NormOptions& options = {})
      : groups_(groups), epsilon_(options.epsilon) {}

 private:
  Tensor forward(const Tensor& x) override;
  int64_t groups_;
  double epsilon_;
};

/// It has a weight and a bias, as PyTorch's has with affine=True.
class InstanceNorm : public Module {
 public:
  explicit InstanceNorm(const NormOptions& options = {}) : epsilon_(options.epsilon) {}

 private:
  Tensor forward(const Tensor& x) override;
  double epsilon_;
};

class LayerNorm : public Module {
 public:
  explicit LayerNorm(int64_t first_axis = 1, const NormOptions& options = {})
      : first_axis_(first_axis), epsilon_(options.epsilon) {}

 private:
  Tensor forward(const Tensor& x) override;
  int64_t first_axis_;
  double epsilon_;
};

/// Its parameters are `codewords` and `scale`, as in PyTorch-Encoding.
class Encoding : public Module {
 public:
  explicit Encoding(int64_t codewords = 32) : codewords_(codewords) {}

 protected:
  Tensor forward(const Tensor& x) override;

 private:
  int64_t codewords_;
};

/// It has a slope for each channel.
class Prelu : public Module {
  Tensor forward(const Tensor& x) override;
};

class Dropout : public Module {
 public:
  explicit Dropout(double probability = 0.5) : probability_(probability) {}

 private:
  Tensor forward(const Tensor& x) override { return dropout(x, probability_, training()); }
  double probability_;
};

class RandomCrop2d : public Module {
 public:
  explicit RandomCrop2d(Pair size) : size_(size) {}

 private:
  Tensor forward(const Tensor& x) override { return random_crop2d(x, size_, training()); }
  Pair size_;
};

class FadingNoiseChannels : public Module {
 public:
  explicit FadingNoiseChannels(int64_t count, const NoiseOptions& options = {})
      : count_(count), options_(options) {}

 private:
  Tensor forward(const Tensor& x) override {
    return fading_noise_channels(x, count_, buffer("rounds", {}, Init::constant(0)), training(),
                                 options_);
  }
  int64_t count_;
  NoiseOptions options_;
};

class MaxPool2d : public Function {
 public:
  explicit MaxPool2d(Pair window, const PoolOptions& options = {})
      : Function(layer(max_pool2d, window, options)) {}
};

class AvgPool2d : public Function {
 public:
  explicit AvgPool2d(Pair window, const PoolOptions& options = {})
      : Function(layer(avg_pool2d, window, options)) {}
};

}  // namespace nn
}  // namespace convoy
