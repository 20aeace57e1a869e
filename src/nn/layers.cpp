#include "convoy/layers.hpp"

#include <cmath>

#include "graph/errors.hpp"
#include "graph/trace.hpp"

namespace convoy::nn {

using namespace detail;

namespace {

Init by_fan_in(const Shape& weight) {
  double fan_in = 1;
  for (size_t axis = 1; axis < weight.size(); ++axis) fan_in *= static_cast<double>(weight[axis]);
  return Init::uniform(1 / std::sqrt(fan_in));
}

int64_t channels_of(const Tensor& x, std::string_view op) {
  if (x.rank() < 2) {
    fail<ShapeError>("{}: input {} needs a batch and channels", label_of(op, LayerScope::current()),
                     type_of(x));
  }
  return x.dim(1);
}

}  // namespace

Tensor Linear::forward(const Tensor& x) {
  const Tensor rows = x.rank() > 2 ? flatten(x) : x;
  const Shape shape{outputs_, channels_of(rows, "linear")};
  const Tensor weight = parameter("weight", shape, by_fan_in(shape));
  return linear(rows, weight,
                bias_ == Bias::none ? Tensor() : parameter("bias", {outputs_}, by_fan_in(shape)));
}

Tensor Conv2d::forward(const Tensor& x) {
  // Groups that do not divide the channels are the shape rule's to report.
  const int64_t per_group =
      ceil_div(channels_of(x, "conv2d"), std::max<int64_t>(options_.groups, 1));
  const Shape shape{channels_, per_group, kernel_[0], kernel_[1]};
  const Tensor weight = parameter("weight", shape, by_fan_in(shape));
  return conv2d(x, weight,
                bias_ == Bias::none ? Tensor() : parameter("bias", {channels_}, by_fan_in(shape)),
                options_);
}

Tensor BatchNorm::forward(const Tensor& x) {
  const Shape shape{channels_of(x, "batch_norm")};
  const Tensor weight = parameter("weight", shape, Init::constant(1));
  const Tensor bias = parameter("bias", shape, Init::constant(0));
  const Tensor mean = buffer("running_mean", shape, Init::constant(0));
  const Tensor variance = buffer("running_var", shape, Init::constant(1));
  return batch_norm(x, weight, bias, mean, variance, training(), options_);
}

}  // namespace convoy::nn
