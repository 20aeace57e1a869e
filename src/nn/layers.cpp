#include "convoy/layers.hpp"

#include <cmath>

#include "ops/checks.hpp"
#include "ops/operands.hpp"

namespace convoy::nn {

using namespace detail;

namespace {

int64_t channels_of(const Tensor& x, std::string_view op) {
  if (x.rank() < 2) refuse(op, "input {} needs a batch and channels", type_of(x));
  return x.dim(1);
}

/// Groups that do not divide the channels are the shape rule's to report.
int64_t in_each_group(int64_t channels, int64_t groups) {
  return ceil_div(channels, std::max<int64_t>(groups, 1));
}

constexpr Init zero{Init::Kind::constant, 0};
constexpr Init one{Init::Kind::constant, 1};

}  // namespace

Weighted::Weights Weighted::weights(const Shape& weight_shape, size_t summed_axes,
                                    const Shape& bias_shape) {
  double inputs = 1;
  for (const int64_t extent : std::span(weight_shape).last(summed_axes))
    inputs *= static_cast<double>(extent);
  const Init by_inputs = Init::uniform(1 / std::sqrt(inputs));
  const Tensor weight = parameter("weight", weight_shape, options_.init.value_or(by_inputs));
  return {options_.dropout != 0 ? dropout(weight, options_.dropout, training()) : weight,
          options_.bias ? parameter("bias", bias_shape, by_inputs) : Tensor()};
}

Tensor Linear::forward(const Tensor& x) {
  const Tensor rows = x.rank() > 2 ? flatten(x) : x;
  const auto [weight, bias] = weights({outputs_, channels_of(rows, "linear")}, 1, {outputs_});
  return linear(rows, weight, bias);
}

template <>
Tensor Conv2d::forward(const Tensor& x) {
  const int64_t inputs = in_each_group(channels_of(x, "conv2d"), options_.groups);
  const auto [weight, bias] = weights({channels_, inputs, kernel_[0], kernel_[1]}, 3, {channels_});
  return conv2d(x, weight, bias, options_);
}

template <>
Tensor ConvTranspose2d::forward(const Tensor& x) {
  if (options_.groups < 1 || channels_ % options_.groups != 0) {
    refuse("conv_transpose2d", "{} channels do not form {} groups", channels_, options_.groups);
  }
  const Shape shape{channels_of(x, "conv_transpose2d"), channels_ / options_.groups, kernel_[0],
                    kernel_[1]};
  const auto [weight, bias] = weights(shape, 3, {channels_});
  return conv_transpose2d(x, weight, bias, options_);
}

template <>
Tensor PassThroughConv2d::forward(const Tensor& x) {
  const Shape shape{channels_, channels_of(x, "pass_through_conv2d"), kernel_[0], kernel_[1]};
  const auto [weight, bias] = weights(shape, 3, {channels_});
  return pass_through_conv2d(x, weight, bias, options_);
}

Tensor LocallyConnected::forward(const Tensor& x) {
  if (x.rank() != 4) refuse("locally_connected", "input {} must be [N, C, H, W]", type_of(x));
  const auto [weight, bias] =
      weights({x.dim(2), x.dim(3), channels_, kernel_[0], kernel_[1], x.dim(1)}, 3,
              {channels_, x.dim(2), x.dim(3)});
  return locally_connected(x, weight, bias);
}

Tensor PositionBias::forward(const Tensor& x) {
  return position_bias(x, parameter("bias", sizes_from("position_bias", x, 1), zero));
}

Tensor PositionAffine::forward(const Tensor& x) {
  const Shape shape = sizes_from("position_affine", x, 1);
  const Tensor scale = parameter("scale", shape, zero);
  return position_affine(x, scale, parameter("bias", shape, zero));
}

Tensor BatchNorm::forward(const Tensor& x) {
  const Shape shape{channels_of(x, "batch_norm")};
  const Tensor weight = parameter("weight", shape, one);
  const Tensor bias = parameter("bias", shape, zero);
  const Tensor mean = buffer("running_mean", shape, zero);
  return batch_norm(x, weight, bias, mean, buffer("running_var", shape, one), training(), options_);
}

Tensor GroupNorm::forward(const Tensor& x) {
  const Tensor weight = parameter("weight", {channels_of(x, "group_norm")}, one);
  return group_norm(x, groups_, weight, parameter("bias", weight.shape(), zero), epsilon_);
}

Tensor InstanceNorm::forward(const Tensor& x) {
  const Tensor weight = parameter("weight", {channels_of(x, "instance_norm")}, one);
  return instance_norm(x, weight, parameter("bias", weight.shape(), zero), epsilon_);
}

Tensor LayerNorm::forward(const Tensor& x) {
  const Tensor weight = parameter("weight", sizes_from("layer_norm", x, first_axis_), one);
  return layer_norm(x, first_axis_, weight, parameter("bias", weight.shape(), zero), epsilon_);
}

Tensor Encoding::forward(const Tensor& x) {
  if (codewords_ < 1) refuse("encoding", "it needs at least one codeword, not {}", codewords_);
  const int64_t channels = channels_of(x, "encoding");
  const Tensor codewords = parameter("codewords", {codewords_, channels},
                                     Init::uniform(1 / std::sqrt(codewords_ * channels)));
  return encoding(x, codewords, parameter("scale", {codewords_}, {Init::Kind::uniform, 0.5, -0.5}));
}

Tensor Prelu::forward(const Tensor& x) {
  return prelu(x, parameter("weight", {channels_of(x, "prelu")}, Init::constant(0.25)));
}

}  // namespace convoy::nn
