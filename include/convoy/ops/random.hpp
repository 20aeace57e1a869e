// Random operators. Run at once, they advance the generator that `seed` restarts. A compiled
// function draws afresh on each call. One seed gives the same draws on every device.
#pragma once

#include "convoy/ops/geometry.hpp"
#include "convoy/tensor.hpp"

namespace CONVOY_EXPORT convoy {

/// Independent standard normal values.
Tensor randn(const Shape& shape, DType dtype = DType::f32, Device device = {});

/// In training, x times a dropout_mask; otherwise x. It masks weights as well as activations.
Tensor dropout(const Tensor& x, double probability, bool training);
/// Shaped like x: each element is 0 with that probability, and otherwise 1 / (1 - probability).
Tensor dropout_mask(const Tensor& x, double probability);

/// One window for the whole batch: uniformly placed in training, and otherwise centred.
Tensor random_crop2d(const Tensor& x, Pair size, bool training);

struct NoiseOptions {
  double deviation = 1;
  /// One draw for each channel of a sample, instead of one for each pixel.
  bool whole_picture = false;
};
/// Appends `count` channels of normal noise.
Tensor noise_channels(const Tensor& x, int64_t count, const NoiseOptions& options = {});
/// The same, scaled by 65536 / (65536 + rounds). Training adds one to the scalar `rounds`.
Tensor fading_noise_channels(const Tensor& x, int64_t count, const Tensor& rounds, bool training,
                             const NoiseOptions& options = {});

struct Batch {
  Tensor inputs;
  Tensor targets;
};
/// `count` uniform draws with replacement: the same rows of both.
Batch sample_batch(const Tensor& inputs, const Tensor& targets, int64_t count);

}  // namespace convoy
