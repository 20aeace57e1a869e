// Each function gives its candidates for a request whose operator is a Product.
#pragma once

#include "cuda/products/tuner.hpp"
#include "ops/product.hpp"

namespace convoy::detail::cuda {

/// Changes whenever the candidates of Convoy's own kernels are ranked anew.
inline constexpr size_t own_version = 4;

// Convoy's own take bfloat16, with any epilogue but a program.
Candidates own_convolutions(const KernelRequest& request);
Candidates own_weight_grads(const KernelRequest& request);
Candidates own_matmuls(const KernelRequest& request);

// The rest take float32 too.

bool suits_depthwise(const ConvProblem& conv);
/// For the core alone.
Candidates own_depthwise(const KernelRequest& request);

bool suits_small_conv(const ConvProblem& conv);
/// For the core alone, and in float32 alone.
Candidates own_small_conv(const KernelRequest& request);

/// How cuDNN is asked for a convolution.
enum class CudnnForm : uint8_t {
  whole,          ///< The core alone.
  by_group,       ///< The core alone, in a call for each group.
  with_epilogue,  ///< With its residual, bias and relu.
};

class Cudnn;
std::shared_ptr<Cudnn> make_cudnn();
Candidates cudnn_convolutions(const std::shared_ptr<Cudnn>& cudnn, const KernelRequest& request,
                              CudnnForm form);

class Cublas;
std::shared_ptr<Cublas> make_cublas();
/// For the core alone. The request may also be for a StackedMatmul or a WideMatmul.
Candidates cublas_matmuls(const std::shared_ptr<Cublas>& cublas, const KernelRequest& request);

inline ConvProblem convolution_of(const KernelRequest& request) {
  const Product& product = *request.op.as<Product>();
  return ConvProblem::of(product.core, request.inputs, product.core_result(request.inputs));
}

/// A product of matrices is a 1x1 convolution of pictures of one pixel, unless its first operand is
/// transposed.
inline std::optional<ConvProblem> as_convolution(const KernelRequest& request) {
  const Product& product = *request.op.as<Product>();
  const auto* matmul = product.core.as<Matmul>();
  if (!matmul) return convolution_of(request);
  if (matmul->transpose_a) return std::nullopt;
  const auto pictures = [](const TensorType& matrix) {
    return TensorType(matrix.dtype, {matrix.dim(0), matrix.dim(1), 1, 1});
  };
  const auto pass =
      matmul->transpose_b ? ConvProblem::Pass::forward : ConvProblem::Pass::input_grad;
  const auto [x, w, y] =
      ConvProblem::arrange(pass, pictures(request.inputs[0]), pictures(request.inputs[1]),
                           pictures(product.core_result(request.inputs)));
  return ConvProblem{{}, pass, x, w, y};
}

}  // namespace convoy::detail::cuda
