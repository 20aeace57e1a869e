// Reductions over axes, and the broadcast that is their gradient.
#pragma once

#include <bitset>

#include "graph/op.hpp"

namespace convoy::detail {

using AxisSet = std::bitset<max_rank>;

struct CONVOY_EXPORT Reduction {
  /// None means all.
  std::vector<int64_t> axes;
  bool keep_axes = false;

  void attributes(auto& visit) {
    visit("axes", axes);
    visit("keep_axes", keep_axes);
  }
  [[nodiscard]] AxisSet reduced_axes(const TensorType& x) const;
  /// The shape of x, with 1 on each reduced axis.
  [[nodiscard]] Shape kept_shape(const TensorType& x) const;
  [[nodiscard]] TensorType infer(const TensorType& x) const;
  /// Whether it runs along a batch of which other ranks have parts.
  [[nodiscard]] bool crosses_ranks(const Tensor& x) const;
};

struct Sum : Reduction {
  static constexpr std::string_view name = "sum";
  [[nodiscard]] Tensor across_ranks(const Tensors& operands) const;
  void gradient(Backward& back, const Tensor& x, const Tensor& dy) const;
};

struct Mean : Reduction {
  static constexpr std::string_view name = "mean";
  [[nodiscard]] Tensor across_ranks(const Tensors& operands) const;
  void gradient(Backward& back, const Tensor& x, const Tensor& dy) const;
};

struct Max : Reduction {
  static constexpr std::string_view name = "amax";
  [[nodiscard]] Tensor across_ranks(const Tensors& operands) const;
  void gradient(Backward& back, const Tensor& x, const Tensor& dy) const;
};

/// Over one axis.
struct ArgMax : Reduction {
  static constexpr std::string_view name = "argmax";
  [[nodiscard]] Tensor across_ranks(const Tensors& operands) const;
  [[nodiscard]] TensorType infer(const TensorType& x) const;
};

struct Broadcast {
  static constexpr std::string_view name = "broadcast";
  Shape shape;

  void attributes(auto& visit) { visit("shape", shape); }
  [[nodiscard]] TensorType infer(const TensorType& x) const { return {x.dtype, shape}; }
  void gradient(Backward& back, const Tensor& x, const Tensor& dy) const;
};

using ReduceOps = OpList<Sum, Mean, Max, ArgMax>;

/// Sums over the axes along which `shape` was broadcast to the gradient's.
Tensor sum_to(const Tensor& gradient, const Shape& shape);

/// A rank's total divided by `count`, or zero if that is. Ranks add up both.
Tensor divided_by_count(const Tensor& own_total, int64_t count);
/// The same for the sum of all the terms.
Tensor sum_over(const Tensor& terms, int64_t count);

/// The sum over every axis but the channels'.
Sum channel_sum_of(int rank);

}  // namespace convoy::detail
