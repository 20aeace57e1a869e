// Operators that pick, place and reorder elements of any type along axes.
#pragma once

#include "graph/op.hpp"

namespace convoy::detail {

struct Permute {
  static constexpr std::string_view name = "permute";
  std::vector<int64_t> order;

  void attributes(auto& visit) { visit("order", order); }
  [[nodiscard]] TensorType infer(const TensorType& x) const;
  [[nodiscard]] Tensor across_ranks(const Tensors& operands) const;
  void gradient(Backward& back, const Tensor& x, const Tensor& dy) const;
};

/// A negative axis, begin or end counts from the end, so a slice need hold no size.
struct CONVOY_EXPORT Slicing {
  int64_t axis = 0;
  int64_t begin = 0;
  int64_t end = std::numeric_limits<int64_t>::max();
  int64_t step = 1;

  void attributes(auto& visit) {
    visit("axis", axis);
    visit("begin", begin);
    visit("end", end);
    visit("step", step);
  }
  /// The same for this tensor, with nothing negative or open. Throws if it is out of range.
  [[nodiscard]] Slicing within(const TensorType& x) const;
};

struct Slice : Slicing {
  static constexpr std::string_view name = "slice";
  [[nodiscard]] Tensor across_ranks(const Tensors& operands) const;
  [[nodiscard]] TensorType infer(const TensorType& x) const;
  void gradient(Backward& back, const Tensor& x, const Tensor& dy) const;
};

/// Zeros of `shape`, with dy in the slice's place.
struct SliceGrad : Slicing {
  static constexpr std::string_view name = "slice_grad";
  Shape shape;

  void attributes(auto& visit) {
    Slicing::attributes(visit);
    visit("shape", shape);
  }
  [[nodiscard]] TensorType infer(const TensorType& dy) const { return {dy.dtype, shape}; }
};

struct Concat {
  static constexpr std::string_view name = "concat";
  int64_t axis = 1;
  /// Whether its first operand is an earlier result, in place of the parts that the caller gave.
  bool goes_on = false;

  void attributes(auto& visit) { visit("axis", axis); }
  [[nodiscard]] TensorType infer(TypeSpan parts) const;
  void gradient(Backward& back) const;
};

/// The floats of x at an i64 vector of positions along an axis. A negative one counts from the end.
struct Take {
  static constexpr std::string_view name = "take";
  int64_t axis = 0;

  void attributes(auto& visit) { visit("axis", axis); }
  [[nodiscard]] TensorType infer(const TensorType& x, const TensorType& positions) const;
  [[nodiscard]] Tensor across_ranks(const Tensors& operands) const;
  void gradient(Backward& back, const Tensor& x, const Tensor& positions, const Tensor& dy) const;
};

/// From dy and the positions.
struct TakeGrad {
  static constexpr std::string_view name = "take_grad";
  int64_t axis = 0;
  Shape shape;

  void attributes(auto& visit) {
    visit("axis", axis);
    visit("shape", shape);
  }
  [[nodiscard]] TensorType infer(const TensorType& dy, const TensorType& /*positions*/) const {
    return {dy.dtype, shape};
  }
};

/// Any concatenating, slicing and shuffling of channels, as one pass. Fusion makes this operator.
/// An operand counts as rows, one for each pixel of the result, whatever its shape.
struct GatherChannels {
  static constexpr std::string_view name = "gather_channels";
  static constexpr int64_t zero = -1;
  /// For each channel of the result: an operand or `zero`, and a place in that operand's rows.
  std::vector<int64_t> operands, places;
  Shape shape;

  void attributes(auto& visit) {
    visit("operands", operands);
    visit("places", places);
    visit("shape", shape);
  }
  [[nodiscard]] TensorType infer(TypeSpan parts) const { return {parts[0].dtype, shape}; }

  void add(int64_t operand, int64_t place) {
    operands.push_back(operand);
    places.push_back(place);
  }

  static constexpr size_t most_operands = 16;
  static constexpr int64_t most_channels = 1 << 16;
};

using IndexingOps = OpList<Slice, SliceGrad, Concat, Take, TakeGrad>;

/// An axis that its shape rule has accepted, counted from the front.
constexpr size_t forward_axis(int64_t axis, int64_t rank) { return axis < 0 ? axis + rank : axis; }

}  // namespace convoy::detail
