// The locally connected layer: a circular convolution whose weights differ at every pixel.
#pragma once

#include "graph/op.hpp"

namespace convoy::detail {

/// x [N, C, H, W] with w [H, W, K, R, S, C].
struct LocallyConnected {
  static constexpr std::string_view name = "locally_connected";
  [[nodiscard]] TensorType infer(const TensorType& x, const TensorType& w) const;
  void gradient(Backward& back, const Tensor& x, const Tensor& w, const Tensor& dy) const;
};

struct LocalInputGrad {
  static constexpr std::string_view name = "locally_connected_input_grad";
  [[nodiscard]] TensorType infer(const TensorType& dy, const TensorType& w) const {
    return {dy.dtype, {dy.dim(0), w.dim(5), dy.dim(2), dy.dim(3)}};
  }
};

struct LocalWeightGrad {
  static constexpr std::string_view name = "locally_connected_weight_grad";
  Shape shape;

  void attributes(auto& visit) { visit("shape", shape); }
  [[nodiscard]] TensorType infer(const TensorType& dy, const TensorType& /*x*/) const {
    return {dy.dtype, shape};
  }
};

using LocalOps = OpList<LocallyConnected, LocalInputGrad, LocalWeightGrad>;

}  // namespace convoy::detail
