// Changes of shape by sizes that may be formulas. Each uses an ordinary operator where that can say
// the same, and otherwise one of ops/sized.hpp.
#pragma once

#include "convoy/ops/geometry.hpp"
#include "onnx/import/value.hpp"

namespace convoy::detail::onnx::importing {

/// 0 is a size like any other, and one size may be -1.
Tensor reshaped(const Tensor& x, const Sizes& sizes);
Value reshaped(const Value& x, const Sizes& sizes);

/// As ONNX's Slice, whose ends may lie beyond the axis.
Tensor sliced(const Tensor& x, int64_t axis, const Size& begin, const Size& end, int64_t step = 1);

/// 0, 1, 2 and so on, in f64. The count is not fixed.
Tensor counted_to(const Size& count);

/// Pixels to add to the rows and the columns. They may be negative.
struct Margins {
  std::array<Size, 2> before{};
  std::array<Size, 2> after{};

  [[nodiscard]] Sizes all() const { return {before[0], before[1], after[0], after[1]}; }
  /// Fixed, not negative, and the same on opposite sides.
  [[nodiscard]] bool are_even() const;
  /// For those that are even.
  [[nodiscard]] Pair each_side() const {
    return {before[0].whole_example(), before[1].whole_example()};
  }
};
Tensor padded(const Tensor& x, const Margins& margins, Border border = Border::zeros);
Tensor padded_with(const Tensor& x, const Margins& margins, double value);

}  // namespace convoy::detail::onnx::importing
