// The changes that quantizing makes to a stored network.
#pragma once

#include <optional>

#include "nn/network.hpp"
#include "ops/quantization.hpp"

namespace convoy::detail {

/// Each batch norm goes into the convolution or linear layer before it, if it alone reads that.
Network with_norms_folded(const Network& network);

/// A convolution or a linear layer, in int8.
struct QuantizedLayer {
  /// Its place among the network's nodes.
  size_t node;
  Tensor levels, scales;
  /// Whether the CPU can multiply its integers. If not, only its weights are rounded.
  bool rounds_input;

  // Calibration settles these.
  FakeQuantize input = {};
  /// What each channel's mean loses by the rounding.
  std::vector<float> lost_means = {};
};

/// The layers that gain from it, with their weights rounded. Those have 7 bits, so that AVX2 can
/// add two products in 16. Depthwise convolutions are left: they would lose much, and gain no
/// speed.
std::vector<QuantizedLayer> quantizable_layers(const Network& network);

Network with_layers_quantized(const Network& network, std::span<const QuantizedLayer> layers);

}  // namespace convoy::detail
