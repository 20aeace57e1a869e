// Normalizations that are, or expand into, compositions. Each subtracts the mean before it squares
// anything.
#include "ops/normalization.hpp"

#include "convoy/ops.hpp"
#include "ops/checks.hpp"
#include "ops/convert.hpp"
#include "ops/group_norm.hpp"
#include "ops/operands.hpp"
#include "ops/softmax.hpp"

namespace convoy {
namespace detail {
namespace {

Tensor standardized(const Tensor& x, const Axes& axes, double epsilon) {
  const Tensor centred = x - mean(x, axes, true);
  return centred / sqrt(mean(square(centred), axes, true) + epsilon);
}

Tensor scale_and_shift_channels(std::string_view function, Tensor y, const Tensor& weight,
                                const Tensor& bias) {
  // The bias is read first, so that ranks sum the two gradients in the order that GroupNormApply
  // has.
  const Tensor shift = bias.defined() ? along_channels(function, bias, y) : Tensor();
  if (weight.defined()) y = y * along_channels(function, weight, y);
  return bias.defined() ? y + shift : y;
}

/// GroupNorm, with errors in the name of `function`.
Tensor normalize_groups(std::string_view function, const Tensor& x, const GroupNorm& op,
                        const Tensor& weight, const Tensor& bias) {
  if (!is_float(x.dtype())) refuse(function, "{} must hold floating-point numbers", type_of(x));
  if (!weight.defined() && !bias.defined()) return apply_op(op, x);
  const auto is_per_channel = [&](const Tensor& values) {
    return values.defined() && x.rank() > 1 && values.shape() == Shape{x.dim(1)} &&
           compute_type(values.dtype()) == compute_type(x.dtype());
  };
  if (is_per_channel(weight) && is_per_channel(bias))
    return apply_op(op, x, widened(weight), widened(bias));
  return scale_and_shift_channels(function, apply_op(op, widened(x)), weight, bias).to(x.dtype());
}

}  // namespace

TensorType GroupNorm::infer(TypeSpan operands) const {
  if (operands.size() != 3) require_operand_count(operands.size(), 1);
  const TensorType& x = operands[0];
  require_float(x, "input");
  if (x.rank() < 2 || groups < 1 || x.dim(1) % groups != 0) {
    fail<ShapeError>("the channels of {} do not form {} groups", x, groups);
  }
  for (size_t i = 1; i < operands.size(); ++i)
    require_type(operands[i], {compute_type(x.dtype), {x.dim(1)}},
                 i == 1 ? "the weight" : "the bias", x);
  return x;
}

Tensor GroupNorm::expand(bool, const Tensors& operands) const {
  const Tensor& x = operands[0];
  const auto parameter = [&](size_t i, double otherwise) {
    return i < operands.size()
               ? operands[i]
               : Tensor::full({x.dim(1)}, otherwise, compute_type(x.dtype()), x.device());
  };
  if (suits_planes(type_of(x)))
    return normalize_planes(x, groups, parameter(1, 1), parameter(2, 0), epsilon);
  const Tensor grouped = standardized(widened(reshape(x, {0, groups, -1})), {2}, epsilon);
  const Tensor y = reshape_exactly(grouped, x.shape());
  return (operands.size() == 1 ? y : scale_and_shift_channels(name, y, operands[1], operands[2]))
      .to(x.dtype());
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
  return normalize_groups("group_norm", x, {groups, epsilon}, weight, bias);
}

Tensor instance_norm(const Tensor& x, const Tensor& weight, const Tensor& bias, double epsilon) {
  if (x.rank() < 3) refuse("instance_norm", "{} needs an axis after its channels", type_of(x));
  if (x.rank() == 4 && x.dim(1) > 0)
    return normalize_groups("instance_norm", x, {x.dim(1), epsilon}, weight, bias);
  const Tensor y = standardized(widened(x), axes_from(2, x.rank()), epsilon);
  return scale_and_shift_channels("instance_norm", y, weight, bias).to(x.dtype());
}

Tensor layer_norm(const Tensor& x, int64_t first_axis, const Tensor& weight, const Tensor& bias,
                  double epsilon) {
  const Shape normalized = sizes_from("layer_norm", x, first_axis);
  first_axis = x.rank() - std::ssize(normalized);
  const auto checked = [&](const Tensor& values) {
    if (values.shape() != normalized || compute_type(values.dtype()) != compute_type(x.dtype())) {
      refuse("layer_norm", "{} is not like the axes of {} from {} on", type_of(values), type_of(x),
             first_axis);
    }
    return widened(values);
  };
  const Tensor wide = weight.defined() || bias.defined() ? widened(x) : x;
  Tensor y = x.rank() == 4 && first_axis == 1
                 ? normalize_groups("layer_norm", wide, {1, epsilon}, {}, {})
                 : standardized(widened(wide), axes_from(first_axis, x.rank()), epsilon);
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
