#pragma once

#include "convoy/tensor.hpp"

namespace CONVOY_EXPORT convoy {

struct BatchNormOptions {
  double epsilon = 1e-5;
  /// How far the running statistics move towards each batch's.
  double momentum = 0.1;
};
/// Normalizes each channel of x [N, C], [N, C, L] or [N, C, H, W]. Training uses the batch's
/// statistics and assigns to the running ones; evaluation uses those.
Tensor batch_norm(const Tensor& x, const Tensor& weight, const Tensor& bias,
                  const Tensor& running_mean, const Tensor& running_var, bool training,
                  const BatchNormOptions& options = {});

/// The two primitives from which a batch norm of your own can be built. A variance taken from
/// these sums cancels when the mean dwarfs the spread, so batch_norm does not use them.
struct ChannelSums {
  Tensor sum;
  Tensor sum_of_squares;
};
ChannelSums channel_moments(const Tensor& x);
/// weight * (x - mean) / deviation + bias, with a gradient for all five.
Tensor batch_norm_apply(const Tensor& x, const Tensor& mean, const Tensor& deviation,
                        const Tensor& weight, const Tensor& bias);

// In these three, an undefined weight or bias is none.

/// Over each sample's `groups` runs of neighbouring channels; weight and bias are [C].
Tensor group_norm(const Tensor& x, int64_t groups, const Tensor& weight = {},
                  const Tensor& bias = {}, double epsilon = 1e-5);
/// Over each channel of each sample.
Tensor instance_norm(const Tensor& x, const Tensor& weight = {}, const Tensor& bias = {},
                     double epsilon = 1e-5);
/// Over the axes from `first_axis` on, whose shape the weight and the bias have.
Tensor layer_norm(const Tensor& x, int64_t first_axis, const Tensor& weight = {},
                  const Tensor& bias = {}, double epsilon = 1e-5);

struct ResponseNormOptions {
  /// Odd.
  int64_t size = 5;
  /// Unlike PyTorch's and ONNX's, it is not divided by the size.
  double alpha = 1e-4;
  double beta = 0.75;
  double kappa = 2;
  /// Windows stay inside this many equal runs of channels.
  int64_t partitions = 1;
};
/// x * (kappa + alpha * the sum of x^2 over neighbouring channels)^-beta.
Tensor local_response_norm(const Tensor& x, const ResponseNormOptions& options = {});

}  // namespace convoy
