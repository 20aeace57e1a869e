// 3x3 filters of each channel, with circular borders.
#pragma once

#include "graph/op.hpp"

namespace convoy::detail {

struct Blur {
  static constexpr std::string_view name = "blur3x3";
  [[nodiscard]] TensorType infer(const TensorType& x) const;
  void gradient(Backward& back, const Tensor& x, const Tensor& dy) const;
};

/// Gives the medians, and the u8 slot of each: its row-major place in its window.
struct Median {
  static constexpr std::string_view name = "median3x3";
  [[nodiscard]] Types infer(const TensorType& x) const;
  void gradient(Backward& back, const Tensor& x, const Tensor& dy) const;
};

struct MedianGrad {
  static constexpr std::string_view name = "median3x3_grad";
  [[nodiscard]] TensorType infer(const TensorType& dy, const TensorType& /*slots*/) const {
    return dy;
  }
};

using FilterOps = OpList<Blur, Median, MedianGrad>;

}  // namespace convoy::detail
