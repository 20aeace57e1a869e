#include "ops/conv.hpp"

#include "convoy/ops.hpp"
#include "graph/trace.hpp"
#include "ops/checks.hpp"
#include "ops/linear.hpp"

namespace convoy {
namespace detail {

TensorType Conv2d::infer(const TensorType& x, const TensorType& w) const {
  const auto [n, c, height, width] = dims<4>(x, "input");
  const auto [k, per_group, r, s] = dims<4>(w, "weight");
  if (groups < 1 || k % groups != 0 || k == 0) {
    fail<ShapeError>("the {} filters of weight {} do not form {} groups", k, w, groups);
  }
  if (c != per_group * groups) {
    fail<ShapeError>("input {} has {} channels, but weight {} with groups={} takes {}{}", x, c, w,
                     groups, per_group * groups,
                     width == per_group * groups
                         ? "\nhint: the last axis would fit; permute the input to [N, C, H, W]"
                         : "");
  }
  const auto [p, q] = window.slide(x, {r, s});
  return {common_dtype(x, w), {n, k, p, q}};
}

// The weight's gradient comes first, so that x can be freed before its own gradient is made.
void Conv2d::gradient(Backward& back, const Tensor& x, const Tensor& w, const Tensor& dy) const {
  if (back.wants(w)) back.add(w, apply_op(Conv2dWeightGrad{{*this, w.shape()}}, dy, x));
  if (back.wants(x)) back.add(x, apply_op(Conv2dInputGrad{{*this, x.shape()}}, dy, w));
}

TensorType ConvolutionGrad::infer(const TensorType& dy, const TensorType& other) const {
  return {common_dtype(dy, other), shape};
}

void Conv2dInputGrad::gradient(Backward& back, const Tensor& y, const Tensor& w,
                               const Tensor& dx) const {
  if (back.wants(w)) back.add(w, apply_op(Conv2dWeightGrad{{*this, w.shape()}}, y, dx));
  if (back.wants(y)) back.add(y, apply_op(Conv2d{*this}, dx, w));
}

TensorType ConvTranspose2d::infer(const TensorType& x, const TensorType& w) const {
  const auto [n, c, height, width] = dims<4>(x, "input");
  const auto [weight_channels, per_group, r, s] = dims<4>(w, "weight");
  if (c != weight_channels || groups < 1 || c % groups != 0) {
    fail<ShapeError>("input {} does not suit weight {} with groups={}", x, w, groups);
  }
  window.validate({r, s});
  Shape shape{n, per_group * groups};
  for (const int axis : {0, 1}) {
    if (output_padding[axis] < 0 || output_padding[axis] >= window.stride[axis]) {
      fail<ShapeError>("output padding of {} must be less than the stride, {}",
                       output_padding[axis], window.stride[axis]);
    }
    shape.push_back(window.source(axis, x.dim(2 + axis) - 1, w.dim(2 + axis) - 1) + 1 -
                    window.padding[axis] + output_padding[axis]);
    if (shape.back() < 1 || x.dim(2 + axis) < 1)
      fail<ShapeError>("the padding leaves nothing of {} under {}", x, w);
  }
  return {common_dtype(x, w), shape};
}

Tensor ConvTranspose2d::expand(bool, const Tensors& operands) const {
  const TensorType y = infer(type_of(operands[0]), type_of(operands[1]));
  return apply_all(Conv2dInputGrad{{*this, y.shape}}, operands).front();
}

ConvProblem ConvProblem::of(const Op& op, const Types& operands, const TensorType& result) {
  const auto arranged = [&](const Convolution& convolution, Pass pass) {
    const auto [x, w, y] = arrange(pass, operands[0], operands[1], result);
    return ConvProblem{convolution, pass, x, w, y};
  };
  if (const auto* forward = op.as<Conv2d>()) return arranged(*forward, Pass::forward);
  if (const auto* grad = op.as<Conv2dInputGrad>()) return arranged(*grad, Pass::input_grad);
  return arranged(*op.as<Conv2dWeightGrad>(), Pass::weight_grad);
}

}  // namespace detail

using namespace detail;

Tensor conv2d(const Tensor& x, const Tensor& weight, const Tensor& bias,
              const ConvOptions& options) {
  const Padding& padding = options.padding;
  Conv2d conv{{{options.stride, {padding.top, padding.left}, options.dilation}, options.groups}};
  if (options.border == Border::zeros && padding.top == padding.bottom &&
      padding.left == padding.right) {
    return add_bias(apply_op(conv, x, weight), bias);
  }
  conv.window.padding = {0, 0};
  return add_bias(apply_op(conv, pad2d(x, padding, options.border), weight), bias);
}

Tensor conv_transpose2d(const Tensor& x, const Tensor& weight, const Tensor& bias,
                        const ConvTransposeOptions& options) {
  const ConvTranspose2d conv{{{options.stride, options.padding, options.dilation}, options.groups},
                             options.output_padding};
  return add_bias(apply_op(conv, x, weight), bias);
}

Tensor pass_through_conv2d(const Tensor& x, const Tensor& weight, const Tensor& bias,
                           const PassThroughOptions& options) {
  const int64_t kept = options.freeze;
  if (x.rank() != 4 || weight.rank() != 4 || weight.dim(2) % 2 == 0 || weight.dim(3) % 2 == 0 ||
      kept < 0 || kept > std::min(x.dim(1), weight.dim(0))) {
    refuse("pass_through_conv2d",
           "input {} and weight {} need an odd window and at least {} channels each", type_of(x),
           type_of(weight), kept);
  }
  const ConvOptions same{.padding = {weight.dim(2) / 2, weight.dim(3) / 2},
                         .border = Border::circular};
  if (kept == 0) return conv2d(options.relu ? relu(x) : x, weight, bias, same);
  const Tensor passed = slice(x, 1, 0, kept);
  const Tensor input = options.relu ? concat({passed, relu(slice(x, 1, kept))}) : x;
  return concat({passed, slice(conv2d(input, weight, bias, same), 1, kept)});
}

}  // namespace convoy
