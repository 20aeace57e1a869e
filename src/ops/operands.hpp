// Brings the operands of a composition to the types and shapes that it computes in.
#pragma once

#include <numeric>
#include <string_view>
#include "convoy/ops.hpp"
#include "convoy/tensor.hpp"

namespace convoy::detail {

/// bfloat16 as float32, which per-channel operands and long compositions are in; any other type,
/// unchanged.
Tensor widened(const Tensor& x);

/// Values [C], shaped to broadcast along the channels of x. Throws, in the name of `function`, if
/// they do not fit.
Tensor along_channels(std::string_view function, const Tensor& values, const Tensor& x);

/// The sizes of x from an axis on, which may count from the end. Throws if x has no such axis.
Shape sizes_from(std::string_view function, const Tensor& x, int64_t first);

/// The axes from the first given to the last.
inline Axes axes_from(int64_t first, int64_t rank) {
  Axes axes(rank - first);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

}  // namespace convoy::detail
