#pragma once

#include <cstdint>

#include "convoy/export.h"

namespace CONVOY_EXPORT convoy {

/// How the learning rate falls after its warm-up.
enum class Decay : uint8_t { linear, cosine, none };

}  // namespace convoy
