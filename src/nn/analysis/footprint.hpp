#pragma once

#include <optional>

#include "nn/network.hpp"
#include "ops/window.hpp"

namespace convoy::detail {

/// How the network of a dense task looks at its input, in the input's pixels.
struct Footprint {
  /// Its strides line up again after this many, so tiles start at multiples of it.
  int64_t period = 1;
  /// How far from a pixel the answer for it can look. Nothing if it may look anywhere, or depends
  /// on where the picture ends.
  std::optional<int64_t> reach = 0;
};

Footprint footprint_of(const Network& network);

/// The size of the picture that a network makes of one of this size. Nothing if it cannot take it.
std::optional<Size2> result_size_for(Network& network, int64_t channels, Size2 size, Device device);

}  // namespace convoy::detail
