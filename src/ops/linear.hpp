// Matrix products, and the bias that follows them and convolutions.
#pragma once

#include "graph/op.hpp"

namespace convoy::detail {

struct CONVOY_EXPORT Matmul {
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

/// Multiplies the matrices of two stacks, [B, M, K] and [B, K, N], pair by pair.
struct StackedMatmul : Matmul {
  static constexpr std::string_view name = "stacked_matmul";
  [[nodiscard]] TensorType infer(const TensorType& a, const TensorType& b) const;
  void gradient(Backward& back, const Tensor& a, const Tensor& b, const Tensor& dy) const;
};

/// a^T b for two matrices in bfloat16, whose sums stay in float32. Only a pass makes it.
struct WideMatmul : Matmul {
  static constexpr std::string_view name = "wide_matmul";
  WideMatmul() : Matmul{.transpose_a = true} {}
  [[nodiscard]] TensorType infer(const TensorType& a, const TensorType& b) const {
    return Matmul::infer(a, b).with_dtype(DType::f32);
  }
};

/// Multiplies the matrices in the last two axes. The axes before those broadcast.
struct BatchedMatmul {
  static constexpr std::string_view name = "batched_matmul";
  [[nodiscard]] TensorType infer(const TensorType& a, const TensorType& b) const;
  [[nodiscard]] Tensor expand(bool training, const Tensors& operands) const;
};

/// Adds one number to each channel.
struct BiasAdd {
  static constexpr std::string_view name = "bias_add";
  static constexpr size_t data_operands = 1;

  [[nodiscard]] TensorType infer(const TensorType& x, const TensorType& bias) const;
  void gradient(Backward& back, const Tensor& x, const Tensor& bias, const Tensor& dy) const;
};

using LinearOps = OpList<Matmul, StackedMatmul, BiasAdd>;

/// The type of one matrix in the last two axes of x.
CONVOY_EXPORT TensorType last_matrix(const TensorType& x);

/// x itself for an undefined bias.
Tensor add_bias(const Tensor& x, const Tensor& bias);

}  // namespace convoy::detail
