// Operators with weights. An undefined bias is none. A window that is 1 high is the 1-D form.
#pragma once

#include "convoy/ops/geometry.hpp"
#include "convoy/tensor.hpp"

namespace CONVOY_EXPORT convoy {

/// x * weight^T + bias, on x flattened. The weight is [outputs, inputs].
Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias = {});

struct ConvOptions {
  Pair stride = 1;
  Padding padding = 0;
  Pair dilation = 1;
  /// As many groups as channels make the convolution depthwise.
  int64_t groups = 1;
  Border border = Border::zeros;
};
/// Cross-correlates x [N, C, H, W] with weight [K, C / groups, R, S].
Tensor conv2d(const Tensor& x, const Tensor& weight, const Tensor& bias = {},
              const ConvOptions& options = {});

struct ConvTransposeOptions {
  Pair stride = 1;
  Pair padding = 0;
  /// Rows and columns to add at the far sides; less than the stride.
  Pair output_padding = 0;
  Pair dilation = 1;
  int64_t groups = 1;
};
/// The adjoint of conv2d, with weight [C, K / groups, R, S].
Tensor conv_transpose2d(const Tensor& x, const Tensor& weight, const Tensor& bias = {},
                        const ConvTransposeOptions& options = {});

struct PassThroughOptions {
  /// The first channels go through unchanged, whatever their weights.
  int64_t freeze = 0;
  /// Rectifies the other channels of the input first.
  bool relu = false;
};
/// A circular convolution with an odd window, which keeps the picture's size.
Tensor pass_through_conv2d(const Tensor& x, const Tensor& weight, const Tensor& bias,
                           const PassThroughOptions& options);

/// A circular convolution with weights of its own at each pixel: weight [H, W, K, R, S, C], for
/// odd R and S, and bias [K, H, W].
Tensor locally_connected(const Tensor& x, const Tensor& weight, const Tensor& bias = {});
/// x + bias, with bias [C, H, W].
Tensor position_bias(const Tensor& x, const Tensor& bias);
/// x * (1 + scale) + bias, both [C, H, W].
Tensor position_affine(const Tensor& x, const Tensor& scale, const Tensor& bias);

}  // namespace convoy
