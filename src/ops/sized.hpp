// Operators whose sizes are formulas (see size_formula.hpp), so that a network can hold "as large
// as that value". Operands after the first are there only to be measured. Each operator expands
// into ordinary ones when a plan is made.
#pragma once

#include "ops/resample.hpp"
#include "ops/spatial.hpp"

namespace convoy::detail {

struct Sized {
  std::vector<std::string> sizes;

  void attributes(auto& visit) { visit("sizes", sizes); }
  [[nodiscard]] std::vector<double> values(TypeSpan operands) const;
  [[nodiscard]] Shape whole_values(TypeSpan operands) const;
  /// The same, and throws unless there are `count`.
  [[nodiscard]] Shape whole_values(TypeSpan operands, size_t count) const;
};

/// One of the sizes may be -1, for whatever is left.
struct ReshapeTo : Sized {
  static constexpr std::string_view name = "reshape_to";

  [[nodiscard]] TensorType infer(TypeSpan operands) const;
  [[nodiscard]] Tensor expand(bool training, const Tensors& operands) const;
};

/// Broadcasts x against a tensor of the sizes.
struct BroadcastTo : Sized {
  static constexpr std::string_view name = "broadcast_to";

  [[nodiscard]] TensorType infer(TypeSpan operands) const;
  [[nodiscard]] Tensor expand(bool training, const Tensors& operands) const;
};

/// The positions that ONNX's Slice takes. They are Python's, except that a backward slice which
/// begins before the axis begins at its first element.
struct SlicePositions {
  int64_t first = 0;
  int64_t step = 1;
  int64_t count = 0;

  SlicePositions(int64_t begin, int64_t end, int64_t step, int64_t extent);
};

/// The sizes are the begin and the end, which may lie beyond the axis. The step may be negative.
struct SliceTo : Sized {
  static constexpr std::string_view name = "slice_to";
  int64_t axis = 0;
  int64_t step = 1;

  void attributes(auto& visit) {
    Sized::attributes(visit);
    visit("axis", axis);
    visit("step", step);
  }
  [[nodiscard]] TensorType infer(TypeSpan operands) const;
  [[nodiscard]] Tensor expand(bool training, const Tensors& operands) const;
};

/// The sizes are the pixels to add above, to the left, below and to the right.
struct PadTo : Sized {
  static constexpr std::string_view name = "pad2d_to";
  Border border = Border::zeros;

  void attributes(auto& visit) {
    Sized::attributes(visit);
    visit("border", border);
  }
  [[nodiscard]] TensorType infer(TypeSpan operands) const;
  [[nodiscard]] Tensor expand(bool training, const Tensors& operands) const;
};

/// The one size takes the place of the resampling's own.
struct ResizeTo : Sized {
  static constexpr std::string_view name = "resize_to";
  Resampling resampling;

  void attributes(auto& visit) {
    Sized::attributes(visit);
    resampling.attributes(visit);
  }
  [[nodiscard]] TensorType infer(TypeSpan operands) const;
  [[nodiscard]] Tensor expand(bool training, const Tensors& operands) const;
};

/// The sizes themselves, as a vector of f64. Every operand is only measured.
struct SizeValues : Sized {
  static constexpr std::string_view name = "size_values";

  [[nodiscard]] TensorType infer(TypeSpan operands) const;
  [[nodiscard]] Tensor expand(bool training, const Tensors& operands) const;
};

/// 0, 1, 2 and so on to below the one size, as a vector of f64. Every operand is only measured.
struct CountTo : Sized {
  static constexpr std::string_view name = "count_to";

  [[nodiscard]] TensorType infer(TypeSpan operands) const;
  [[nodiscard]] Tensor expand(bool training, const Tensors& operands) const;
};

using SizedOps = OpList<ReshapeTo, BroadcastTo, SliceTo, PadTo, ResizeTo, SizeValues, CountTo>;

}  // namespace convoy::detail
