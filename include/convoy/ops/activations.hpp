// Activations. Each passes NaN on.
#pragma once

#include "convoy/tensor.hpp"

namespace CONVOY_EXPORT convoy {

Tensor relu(const Tensor& x);
Tensor leaky_relu(const Tensor& x, double slope = 0.01);
/// Leaky relu with a slope for each channel, or one for all.
Tensor prelu(const Tensor& x, const Tensor& slopes);
Tensor elu(const Tensor& x, double alpha = 1);
Tensor gelu(const Tensor& x);
Tensor silu(const Tensor& x);
Tensor sigmoid(const Tensor& x);
Tensor tanh(const Tensor& x);
Tensor hardsigmoid(const Tensor& x);
Tensor hardswish(const Tensor& x);
Tensor softplus(const Tensor& x);
Tensor abs(const Tensor& x);
Tensor clamp(const Tensor& x, double low, double high);
Tensor clamp01(const Tensor& x);
Tensor normal_cdf(const Tensor& x);
/// The inverse of normal_cdf, of x clamped to [1/256, 255/256].
Tensor normal_quantile(const Tensor& x);
/// A sigmoid. `convoy train` trains a network that ends in one with bce_with_logits, on what enters
/// it; with `fit`, leave it off and choose that loss.
Tensor logistic_output(const Tensor& x);

Tensor softmax(const Tensor& x, int64_t axis = 1);
Tensor log_softmax(const Tensor& x, int64_t axis = 1);

}  // namespace convoy
