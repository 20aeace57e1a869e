// Normalizations that are compositions. Each subtracts the mean before it squares anything.
#include "ops/normalization.hpp"

#include <numeric>

#include "convoy/ops.hpp"
#include "ops/checks.hpp"
#include "ops/convert.hpp"
#include "ops/linear.hpp"
#include "ops/softmax.hpp"

namespace convoy {
namespace detail {
namespace {

Axes axes_from(int64_t first, int64_t rank) {
  Axes axes(rank - first);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Tensor standardized(const Tensor& x, const Axes& axes, double epsilon) {
  const Tensor centred = x - mean(x, axes, true);
  return centred / sqrt(mean(square(centred), axes, true) + epsilon);
}

Tensor scale_and_shift_channels(std::string_view function, Tensor y, const Tensor& weight,
                                const Tensor& bias) {
  if (weight.defined()) y = y * along_channels(function, weight, y);
  return bias.defined() ? y + along_channels(function, bias, y) : y;
}

}  // namespace

TensorType GroupNorm::infer(const TensorType& x) const {
  require_float(x, "input");
  if (x.rank() < 2 || groups < 1 || x.dim(1) % groups != 0) {
    fail<ShapeError>("the channels of {} do not form {} groups", x, groups);
  }
  return x;
}

Tensor GroupNorm::expand(bool, const Tensors& operands) const {
  const Tensor& x = operands[0];
  const Tensor grouped = reshape(x, {0, groups, -1});
  return reshape_exactly(standardized(widened(grouped), {2}, epsilon), x.shape()).to(x.dtype());
}

TensorType Softmax::infer(const TensorType& x) const {
  require_float(x, "input");
  resolve_axis(axis, x);
  return x;
}

Tensor Softmax::expand(bool, const Tensors& operands) const {
  const Tensor& x = operands[0];
  // The batch's axis is left to the reductions, which know about ranks.
  if (x.rank() > 1 && resolve_axis(axis, type_of(x)) == SoftmaxRows::axis_of(type_of(x)))
    return apply_op(RowSoftmax{{logarithm}}, x);
  const Tensor shifted = widened(x) - detach(amax(x, {axis}, true));
  const Tensor powers = exp(shifted);
  const Tensor total = sum(powers, {axis}, true);
  return (logarithm ? shifted - log(total) : powers / total).to(x.dtype());
}

}  // namespace detail

using namespace detail;

ChannelSums channel_moments(const Tensor& x) {
  if (x.rank() < 2) refuse("channel_moments", "{} has no channels", type_of(x));
  Axes axes = axes_from(1, x.rank());
  axes[0] = 0;
  return {sum(x, axes), sum(square(widened(x)), axes)};
}

Tensor batch_norm_apply(const Tensor& x, const Tensor& mean, const Tensor& deviation,
                        const Tensor& weight, const Tensor& bias) {
  constexpr std::string_view function = "batch_norm_apply";
  const Tensor wide = widened(x);
  const Tensor y =
      (wide - along_channels(function, mean, wide)) / along_channels(function, deviation, wide);
  return scale_and_shift_channels(function, y, weight, bias).to(x.dtype());
}

Tensor group_norm(const Tensor& x, int64_t groups, const Tensor& weight, const Tensor& bias,
                  double epsilon) {
  const Tensor y = apply_op(GroupNorm{groups, epsilon}, widened(x));
  return scale_and_shift_channels("group_norm", y, weight, bias).to(x.dtype());
}

Tensor instance_norm(const Tensor& x, const Tensor& weight, const Tensor& bias, double epsilon) {
  if (x.rank() < 3) refuse("instance_norm", "{} needs an axis after its channels", type_of(x));
  const Tensor y = standardized(widened(x), axes_from(2, x.rank()), epsilon);
  return scale_and_shift_channels("instance_norm", y, weight, bias).to(x.dtype());
}

Tensor layer_norm(const Tensor& x, int64_t first_axis, const Tensor& weight, const Tensor& bias,
                  double epsilon) {
  if (first_axis < -x.rank() || first_axis >= x.rank())
    refuse("layer_norm", "{} has no axis {}", type_of(x), first_axis);
  if (first_axis < 0) first_axis += x.rank();
  const auto checked = [&](const Tensor& values) {
    if (values.shape() != Shape(x.shape().begin() + first_axis, x.shape().end()) ||
        compute_type(values.dtype()) != compute_type(x.dtype())) {
      refuse("layer_norm", "{} is not like the axes of {} from {} on", type_of(values), type_of(x),
             first_axis);
    }
    return widened(values);
  };
  Tensor y = standardized(widened(x), axes_from(first_axis, x.rank()), epsilon);
  if (weight.defined()) y = y * checked(weight);
  return (bias.defined() ? y + checked(bias) : y).to(x.dtype());
}

Tensor center_samples(const Tensor& x) {
  if (x.rank() < 2) refuse("center_samples", "{} needs an axis after its samples", type_of(x));
  return (widened(x) - mean(x, axes_from(1, x.rank()), true)).to(x.dtype());
}

Tensor softmax(const Tensor& x, int64_t axis) { return apply_op(Softmax{axis}, x); }

Tensor log_softmax(const Tensor& x, int64_t axis) { return apply_op(Softmax{axis, true}, x); }

}  // namespace convoy
