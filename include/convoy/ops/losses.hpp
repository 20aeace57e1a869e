// Losses. Each is a scalar, in float32 for bfloat16 operands. N is the size of the first axis.
#pragma once

#include "convoy/tensor.hpp"

namespace CONVOY_EXPORT convoy {

struct CrossEntropyOptions {
  double label_smoothing = 0;
  /// Samples with this label count for nothing.
  int64_t ignored_label = -100;
  /// [K], or undefined for equal weights.
  Tensor class_weights = {};
};
/// The mean loss of logits [N, K] or [N, K, H, W]. The targets are i64 labels, [N] or [N, H, W], or
/// probabilities of the logits' own shape.
Tensor softmax_cross_entropy(const Tensor& logits, const Tensor& targets,
                             const CrossEntropyOptions& options = {});

/// -sum(t * log(p + 1e-7)) / N, for probabilities p.
Tensor cross_entropy(const Tensor& probabilities, const Tensor& targets);
/// sum(softplus(x) - t * x) / N.
Tensor bce_with_logits(const Tensor& logits, const Tensor& targets);
/// sum((y - t)^2) / 2N.
Tensor half_squared_error(const Tensor& y, const Tensor& targets);
/// Means over every element.
Tensor mean_squared_error(const Tensor& y, const Tensor& targets);
Tensor mean_absolute_error(const Tensor& y, const Tensor& targets);

}  // namespace convoy
