// Each function gives its candidates for a request whose operator is a Product.
#pragma once

#include "cuda/products/tuner.hpp"
#include "ops/product.hpp"

namespace convoy::detail::cuda {

/// Changes whenever the candidates of Convoy's own kernels are ranked anew.
inline constexpr size_t own_version = 2;

// Convoy's own take bfloat16, with any epilogue.
Candidates own_convolutions(const KernelRequest& request);
Candidates own_weight_grads(const KernelRequest& request);
Candidates own_matmuls(const KernelRequest& request);

/// Of a convolution that `suits_depthwise`: whether it has the usual filters, for the faster
/// kernels.
bool suits_sliding_rows(const ConvProblem& conv);
/// If not, those kernels do the core alone.
inline bool slides_with_epilogue(const Product& product) {
  return !product.reads_like_result() && !product.gives_sums;
}
class CompiledKernels;
Kernel own_sliding_rows(const KernelRequest& request, CompiledKernels& compiled);

// The rest take float32 too.

bool suits_depthwise(const ConvProblem& conv);
/// For the core alone.
Candidates own_depthwise(const KernelRequest& request);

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
/// For the core alone. The request may also be for a StackedMatmul.
Candidates cublas_matmuls(const std::shared_ptr<Cublas>& cublas, const KernelRequest& request);

inline ConvProblem convolution_of(const KernelRequest& request) {
  return ConvProblem::of(request.op.as<Product>()->core, request.inputs, request.outputs[0]);
}

}  // namespace convoy::detail::cuda
