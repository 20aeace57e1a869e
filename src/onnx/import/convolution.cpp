// Convolution and its transpose.
#include "base/errors.hpp"
#include "convoy/ops.hpp"
#include "onnx/import/rules.hpp"
#include "ops/checks.hpp"
#include "ops/linear.hpp"

namespace convoy::detail::onnx::importing {
namespace {

Sliding sliding_of_filters(const Step& step, const Tensor& weight) {
  const auto [k, c, rows, columns] = dims<4>(type_of(weight), "weight");
  if (step.integers("kernel_shape", {rows, columns}) != Shape{rows, columns})
    fail("its kernel_shape is not that of its weight, {}", type_of(weight));
  return {step, {rows, columns}};
}

Values translate_conv(const Step& step) {
  Tensor x = step.pictures();
  const Tensor weight = step.weight(1);
  Sliding sliding = sliding_of_filters(step, weight);
  sliding.pad_to_fit(x);
  ConvOptions options{sliding.stride, 0, sliding.dilation, step.integer("group", 1)};
  if (sliding.margins.are_even()) {
    options.padding = sliding.margins.each_side();
  } else {
    x = padded(x, sliding.margins);
  }
  return {conv2d(x, weight, step.optional_weight(2), options)};
}

/// Here the margins are what is cut from the full result.
Values translate_conv_transpose(const Step& step) {
  const Tensor x = step.pictures();
  const Tensor weight = step.weight(1);
  Sliding sliding = sliding_of_filters(step, weight);
  const Pair extra = pair_attribute(step, "output_padding", 0);
  Margins added;
  for (const size_t axis : {0, 1}) {
    const Size beyond_stride = Size(sliding.span(axis) - sliding.stride[axis]) + extra[axis];
    if (step.has("output_shape")) {
      const Size full = Size::of(x, 2 + axis) * sliding.stride[axis] + beyond_stride;
      sliding.share_out(axis, full - pair_attribute(step, "output_shape", 0)[axis]);
    } else if (sliding.auto_pad != Sliding::AutoPad::none) {
      sliding.share_out(axis, beyond_stride);
    }
    added.before.at(axis) = 0 - sliding.margins.before.at(axis);
    added.after.at(axis) = extra[axis] - sliding.margins.after.at(axis);
  }

  ConvTransposeOptions options{sliding.stride, 0, 0, sliding.dilation, step.integer("group", 1)};
  if (sliding.margins.are_even() && extra[0] < sliding.stride[0] && extra[1] < sliding.stride[1]) {
    options.padding = sliding.margins.each_side();
    options.output_padding = extra;
    return {conv_transpose2d(x, weight, step.optional_weight(2), options)};
  }
  return {
      add_bias(padded(conv_transpose2d(x, weight, {}, options), added), step.optional_weight(2))};
}

}  // namespace

void add_convolution_rules(Rules& rules) {
  rules["Conv"] = {translate_conv,
                   {"auto_pad", "dilations", "group", "kernel_shape", "pads", "strides"}};
  rules["ConvTranspose"] = {translate_conv_transpose,
                            {"auto_pad", "dilations", "group", "kernel_shape", "pads", "strides",
                             "output_padding", "output_shape"}};
  for (const char* op : {"Conv", "ConvTranspose"}) rules[op] = also_in_one_dimension(rules[op]);
}

}  // namespace convoy::detail::onnx::importing
