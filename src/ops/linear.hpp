// Matrix products, and the bias that follows them and convolutions.
#pragma once

#include "graph/op.hpp"

namespace convoy::detail {

struct Matmul {
  static constexpr std::string_view name = "matmul";
  static constexpr Precision precision = Precision::lowers;
  bool transpose_a = false;
  bool transpose_b = false;

  void attributes(auto& visit) {
    visit("transpose_a", transpose_a);
    visit("transpose_b", transpose_b);
  }
  [[nodiscard]] TensorType infer(const TensorType& a, const TensorType& b) const;
  void gradient(Backward& back, const Tensor& a, const Tensor& b, const Tensor& dy) const;
};

/// Adds one number to each channel.
struct BiasAdd {
  static constexpr std::string_view name = "bias_add";
  static constexpr size_t data_operands = 1;

  [[nodiscard]] TensorType infer(const TensorType& x, const TensorType& bias) const;
  void gradient(Backward& back, const Tensor& x, const Tensor& bias, const Tensor& dy) const;
};

using LinearOps = OpList<Matmul, BiasAdd>;

/// x itself for an undefined bias.
Tensor add_bias(const Tensor& x, const Tensor& bias);

/// bfloat16 as float32, which per-channel operands and long compositions are in; any other type,
/// unchanged.
Tensor widened(const Tensor& x);

/// Values [C], shaped to broadcast along the channels of x. Throws, in the name of `function`, if
/// they do not fit.
Tensor along_channels(std::string_view function, const Tensor& values, const Tensor& x);

}  // namespace convoy::detail
