// Operators that keep the elements and change their type, shape or place.
#pragma once

#include "graph/op.hpp"

namespace convoy::detail {

/// Copies into the native layout, converting each element. It alone reads foreign strides.
struct Convert {
  static constexpr std::string_view name = "convert";
  static constexpr Precision precision = Precision::any;
  DType dtype = DType::f32;

  void attributes(auto& visit) { visit("dtype", dtype); }
  [[nodiscard]] TensorType infer(const TensorType& x) const { return x.with_dtype(dtype); }
  void gradient(Backward& back, const Tensor& x, const Tensor& dy) const { back.add(x, dy); }
};

/// Turns any number of float32 tensors into bfloat16, in one launch.
struct NarrowAll {
  static constexpr std::string_view name = "narrow_all";
  [[nodiscard]] Types infer(TypeSpan operands) const;
};

/// Gives the elements, counted in row-major order, another shape. The layout pass makes it a view.
struct Reshape {
  static constexpr std::string_view name = "reshape";
  Shape shape;
  /// Whether 0 is a size, instead of "the operand's size on this axis".
  bool literal = false;

  void attributes(auto& visit) {
    visit("shape", shape);
    visit("literal", literal);
  }
  [[nodiscard]] TensorType infer(const TensorType& x) const;
  [[nodiscard]] Tensor across_ranks(const Tensors& operands) const;
  void gradient(Backward& back, const Tensor& x, const Tensor& dy) const;
};

/// Stops gradients. The layout pass makes it a view.
struct Detach {
  static constexpr std::string_view name = "detach";
  [[nodiscard]] TensorType infer(const TensorType& x) const { return x; }
  void gradient(Backward&) const {}
};

/// The same memory under another shape. It has no kernel.
struct Alias {
  static constexpr std::string_view name = "alias";
  Shape shape;
  /// Empty for the native layout. Only Convert reads any other.
  Shape strides = {};

  void attributes(auto& visit) {
    visit("shape", shape);
    if (!strides.empty()) visit("strides", strides);
  }
  [[nodiscard]] TensorType infer(const TensorType& x) const;
  void gradient(Backward& back, const Tensor& x, const Tensor& dy) const;
};

using ConvertOps = OpList<Convert, NarrowAll>;

/// x with exactly this shape, or x itself when it has it.
Tensor reshape_exactly(const Tensor& x, const Shape& shape);

}  // namespace convoy::detail
