#pragma once

#include <optional>

#include "nn/network.hpp"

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

}  // namespace convoy::detail
