#pragma once

#include <numeric>

#include "convoy/ops.hpp"

namespace convoy::detail {

/// The axes from the first given to the last.
inline Axes axes_from(int64_t first, int64_t rank) {
  Axes axes(rank - first);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

}  // namespace convoy::detail
