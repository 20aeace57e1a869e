// The operators, as functions. docs/operators.md has a line for each.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "convoy/tensor.hpp"

namespace convoy {

/// A height and a width. One number stands for both.
struct Pair : std::array<int64_t, 2> {
  constexpr Pair(int64_t both = 0) : array{both, both} {}
  constexpr Pair(int64_t height, int64_t width) : array{height, width} {}
};

/// Axes of a tensor; -1 is the last. None means all.
using Axes = std::vector<int64_t>;

// Arithmetic. Shapes broadcast as in NumPy.

Tensor operator+(const Tensor& a, const Tensor& b);
Tensor operator-(const Tensor& a, const Tensor& b);
Tensor operator*(const Tensor& a, const Tensor& b);
Tensor operator/(const Tensor& a, const Tensor& b);
Tensor operator+(const Tensor& a, double b);
Tensor operator-(const Tensor& a, double b);
Tensor operator*(const Tensor& a, double b);
Tensor operator/(const Tensor& a, double b);
Tensor operator+(double a, const Tensor& b);
Tensor operator-(double a, const Tensor& b);
Tensor operator*(double a, const Tensor& b);
Tensor operator-(const Tensor& a);

Tensor matmul(const Tensor& a, const Tensor& b);

// Reductions. They accumulate in float64, and turn bfloat16 into float32.

Tensor sum(const Tensor& x, const Axes& axes = {}, bool keep_axes = false);
Tensor mean(const Tensor& x, const Axes& axes = {}, bool keep_axes = false);

// Shapes. Elements count in row-major order.

/// A size of 0 keeps that axis of x, and one size may be -1 for whatever is left.
Tensor reshape(const Tensor& x, const Shape& shape);
/// [N, ...] to [N, everything else].
Tensor flatten(const Tensor& x);

// Activations.

Tensor relu(const Tensor& x);
Tensor gelu(const Tensor& x);

// Layers' operators. An undefined bias is none.

/// x * weight^T + bias, on x flattened. The weight is [outputs, inputs].
Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias = {});

struct ConvOptions {
  Pair stride = 1;
  Pair padding = 0;
  Pair dilation = 1;
  int64_t groups = 1;
};
/// Cross-correlates x [N, C, H, W] with weight [K, C / groups, R, S].
Tensor conv2d(const Tensor& x, const Tensor& weight, const Tensor& bias = {},
              const ConvOptions& options = {});

struct PoolOptions {
  /// 0 is the size of the window.
  Pair stride = 0;
  Pair padding = 0;
  /// Whether a last window that overhangs the picture counts.
  bool ceil_mode = false;
};
/// The first of equal maxima wins, and NaN beats every number.
Tensor max_pool2d(const Tensor& x, Pair window, const PoolOptions& options = {});

struct BatchNormOptions {
  double epsilon = 1e-5;
  /// How far the running statistics move towards each batch's.
  double momentum = 0.1;
};
/// Normalizes each channel of x [N, C] or [N, C, H, W]. Training uses the batch's statistics and
/// assigns to the running ones; evaluation uses those.
Tensor batch_norm(const Tensor& x, const Tensor& weight, const Tensor& bias,
                  const Tensor& running_mean, const Tensor& running_var, bool training,
                  const BatchNormOptions& options = {});

// Losses.

struct CrossEntropyOptions {
  double label_smoothing = 0;
  /// Samples with this label count for nothing.
  int64_t ignored_label = -100;
  /// [K], or undefined for equal weights.
  Tensor class_weights = {};
};
/// The mean softmax cross-entropy of logits [N, K] with i64 labels [N], or of logits [N, K, H, W]
/// with labels [N, H, W].
Tensor softmax_cross_entropy(const Tensor& logits, const Tensor& labels,
                             const CrossEntropyOptions& options = {});

}  // namespace convoy
