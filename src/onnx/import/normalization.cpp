// Normalizations, softmax among them.

#include "base/errors.hpp"
#include "convoy/ops.hpp"
#include "onnx/import/rearrange.hpp"
#include "onnx/import/rules.hpp"
#include "ops/operands.hpp"

namespace convoy::detail::onnx::importing {
namespace {

/// Also gives the running statistics after this batch, which ONNX updates by the biased variance.
Values normalize_by_batch(const Step& step, double epsilon, double kept) {
  const Tensor x = step.weight(0);
  Axes axes = axes_from(1, x.rank());
  axes.front() = 0;
  const Tensor average = mean(x, axes);
  const Tensor variance = mean(square(x - along_channels("batch_norm", average, x)), axes);
  const Tensor scale = step.weight(1);
  return {batch_norm_apply(x, average, sqrt(variance + epsilon), scale, step.weight(2)),
          step.tensor(3) * kept + average * (1 - kept),
          step.tensor(4) * kept + variance * (1 - kept)};
}

Values translate_batch_norm(const Step& step) {
  const Tensor x = step.floats();
  if (x.rank() < 2 || x.rank() > 4)
    fail("it is supported only up to 2-D, and its input is {}", type_of(x));
  if (!step.flag("spatial", true)) fail("spatial=0 is not supported");
  const double epsilon = step.number("epsilon", 1e-5);
  const double kept = step.number("momentum", 0.9);
  // Weight standardization, as in NFNet, is a batch norm of a weight and has no other mode.
  if (step.flag("training_mode") && (!step.target.network || step.input().is_constant()))
    return normalize_by_batch(step, epsilon, kept);
  // In a list, so that the state is made in this order.
  const std::array state{step.weight(1), step.weight(2), step.buffer(3), step.buffer(4)};
  return {batch_norm(x, state[0], state[1], state[2], state[3], false, {epsilon, 1 - kept})};
}

Values translate_instance_norm(const Step& step) {
  const Tensor scale = step.weight(1);
  return {instance_norm(step.floats(), scale, step.weight(2), step.number("epsilon", 1e-5))};
}

Values translate_group_norm(const Step& step) {
  const int64_t groups = step.integer("num_groups");
  const Tensor y = group_norm(step.floats(), groups, {}, {}, step.number("epsilon", 1e-5));
  // Until opset 21 there is a scale and a bias for each group, and from then on for each channel.
  const Tensor runs = reshaped(y, {Size::of(y, 0), step.opset < 21 ? groups : y.dim(1), -1});
  const Tensor scaled = runs * along_channels("group_norm", step.weight(1), runs);
  return {reshaped(scaled + along_channels("group_norm", step.weight(2), runs), sizes_of(y))};
}

Values translate_layer_norm(const Step& step) {
  const Tensor x = step.floats();
  const Axes axes = axes_from(axis_within(step.integer("axis", -1), x.rank()), x.rank());
  const Tensor average = mean(x, axes, true);
  const Tensor centred = x - average;
  const Tensor deviation = sqrt(mean(square(centred), axes, true) + step.number("epsilon", 1e-5));
  const Tensor scaled = centred / deviation * step.weight(1);
  return {step.has(2) ? scaled + step.weight(2) : scaled, average, 1 / deviation};
}

Values translate_lrn(const Step& step) {
  const int64_t size = step.integer("size");
  return {local_response_norm(step.pictures(),
                              {size, step.number("alpha", 1e-4) / static_cast<double>(size),
                               step.number("beta", 0.75), step.number("bias", 1)})};
}

/// Until opset 13 it runs over all the axes from the given one on.
Rule softmax_rule(Tensor (*function)(const Tensor&, int64_t)) {
  const auto translate = [=](const Step& step) -> Values {
    const Tensor x = step.floats();
    const auto axis =
        static_cast<int64_t>(axis_within(step.integer("axis", step.opset < 13 ? 1 : -1), x.rank()));
    if (step.opset >= 13 || axis == x.rank() - 1) return {function(x, axis)};
    Sizes joined = sizes_of(x);
    joined.resize(axis);
    joined.emplace_back(-1);
    return {reshaped(function(reshaped(x, joined), axis), sizes_of(x))};
  };
  return {translate, {"axis"}};
}

}  // namespace

void add_normalization_rules(Rules& rules) {
  rules["BatchNormalization"] = {translate_batch_norm,
                                 {"epsilon", "momentum", "spatial", "is_test", "training_mode"}};
  rules["InstanceNormalization"] = {translate_instance_norm, {"epsilon"}};
  rules["GroupNormalization"] = {translate_group_norm, {"epsilon", "num_groups", "stash_type"}};
  rules["LayerNormalization"] = {translate_layer_norm, {"axis", "epsilon", "stash_type"}};
  rules["LRN"] = {translate_lrn, {"alpha", "beta", "bias", "size"}};
  rules["Softmax"] = softmax_rule(softmax);
  rules["LogSoftmax"] = softmax_rule(log_softmax);
}

}  // namespace convoy::detail::onnx::importing
