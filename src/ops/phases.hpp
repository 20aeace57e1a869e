// Space to depth: each cell of `stride` pixels becomes one pixel, whose channels are those of the
// cell's pixels, row by row. A strided convolution of a picture is then one at stride 1, by filters
// that are rearranged in the same way. A pass makes these operators.
#pragma once

#include "graph/op.hpp"
#include "ops/window.hpp"

namespace convoy::detail {

struct Phases {
  Size2 stride{1, 1};
  /// Of the result.
  Shape shape;
  DType dtype = DType::f32;

  void attributes(auto& visit) {
    visit("stride", stride);
    visit("shape", shape);
    visit("dtype", dtype);
  }
  [[nodiscard]] TensorType infer(const TensorType&) const { return {dtype, shape}; }
};

/// The first cell starts `padding` before the picture. What lies outside it is zero, and so are any
/// further channels. It may also narrow float32.
struct SplitPhases : Phases {
  static constexpr std::string_view name = "split_phases";
  Size2 padding{0, 0};

  void attributes(auto& visit) {
    Phases::attributes(visit);
    visit("padding", padding);
  }
};

/// Undoes that, where there was no padding.
struct JoinPhases : Phases {
  static constexpr std::string_view name = "join_phases";
};

using PhasesOps = OpList<SplitPhases, JoinPhases>;

}  // namespace convoy::detail
