#pragma once

#include "graph/portable.hpp"

namespace convoy::detail {

/// Keys's interpolation kernel with the parameter `a`, at a distance of up to 2.
CONVOY_HOST_DEVICE constexpr double keys_cubic(double d, double a) {
  return d < 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : a * (((d - 5) * d + 8) * d - 4);
}

}  // namespace convoy::detail
