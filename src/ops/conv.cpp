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
  const Conv2d conv{{{options.stride, options.padding, options.dilation}, options.groups}};
  return add_bias(apply_op(conv, x, weight), bias);
}

}  // namespace convoy
