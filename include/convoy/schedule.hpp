#pragma once

#include <cstdint>

#include "convoy/export.h"

namespace CONVOY_EXPORT convoy {

/// How the learning rate falls after its warm-up.
enum class Decay : uint8_t {
  linear,
  cosine,
  none,
  poly,  ///< As (1 - t)^0.9.
  step,  ///< To a tenth at half way, and to a hundredth at three quarters.
};

}  // namespace convoy
