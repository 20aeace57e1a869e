#pragma once

#include <cstdint>

namespace convoy {

/// How the learning rate falls after its warm-up.
enum class Decay : uint8_t { linear, cosine, none };

}  // namespace convoy
