#include "cuda/products/compiled/compiled.hpp"

#include "base/errors.hpp"
#include "cuda/jit/partial_sums.hpp"
#include "cuda/products/conv_tiling.hpp"

namespace convoy::detail::cuda {
namespace {

/// A product of matrices is a 1x1 convolution of pictures of one pixel.
ConvProblem as_convolution(const Matmul& matmul, const Types& operands, const TensorType& result) {
  const auto pictures = [](const TensorType& matrix) {
    return TensorType(matrix.dtype, {matrix.dim(0), matrix.dim(1), 1, 1});
  };
  const auto pass = matmul.transpose_b ? ConvProblem::Pass::forward : ConvProblem::Pass::input_grad;
  const auto [x, w, y] =
      ConvProblem::arrange(pass, pictures(operands[0]), pictures(operands[1]), pictures(result));
  return {{}, pass, x, w, y};
}

}  // namespace

int most_parts(const KernelRequest& request) {
  return request.op.as<Product>()->gives_moments ? static_cast<int>(request.outputs[1].dim(0))
                                                 : INT16_MAX;
}

std::optional<Gather> gather_of(const KernelRequest& request) {
  const Product& product = *request.op.as<Product>();
  const auto* matmul = product.core.as<Matmul>();
  if (request.inputs[0].dtype != DType::bf16 || (matmul && matmul->transpose_a))
    return std::nullopt;
  const ConvProblem conv =
      matmul ? as_convolution(*matmul, request.inputs, product.core_result(request.inputs))
             : convolution_of(request);
  const Window& window = conv.window;
  const bool is_transposed = conv.pass == ConvProblem::Pass::input_grad;
  const auto up = static_cast<uint32_t>(is_transposed ? window.stride[0] : 1);
  if (!fits_31_bits(conv) || std::max(conv.w.dim(2), conv.w.dim(3)) > Gather::longest_filter ||
      (is_transposed && (window.stride[1] != window.stride[0] || 4 % window.stride[0] != 0)))
    return std::nullopt;
  const TensorType& source = is_transposed ? conv.y : conv.x;
  const TensorType& target = is_transposed ? conv.x : conv.y;
  const auto axis = [&](int i) {
    const int sign = is_transposed ? -1 : 1;
    return Gather::Axis{static_cast<int>(source.dim(2 + i)), static_cast<int>(conv.w.dim(2 + i)),
                        static_cast<int>(is_transposed ? 1 : window.stride[i]),
                        sign * static_cast<int>(window.padding[i]),
                        sign * static_cast<int>(window.dilation[i])};
  };
  return Gather{.grid = {target.dim(2), target.dim(3)},
                .pixels = static_cast<int>(target.size() / target.dim(1)),
                .rows = axis(0),
                .columns = axis(1),
                .shift = std::countr_zero(up),
                .taps = static_cast<int>(conv.w.dim(2) * conv.w.dim(3)),
                .taps_across = Divisor(conv.w.dim(3)),
                .groups = static_cast<int>(conv.groups),
                .sources = Divisor(source.dim(1) / conv.groups),
                .targets = static_cast<int>(target.dim(1) / conv.groups),
                .is_transposed = is_transposed};
}

Kernel compile_filter_grads(std::string name, const KernelRequest& request, const ProgramPass& pass,
                            CompiledKernels& compiled) {
  const CompiledKernel code = compiled.get({fmt::format(R"(#include "cuda/pointwise/program.cuh"
using namespace convoy::detail;
using namespace convoy::detail::cuda;
{}
struct Given {{ Pass::Work work; const BFloat16 *dy, *x; float* partials; }};
extern "C" __global__ void __launch_bounds__(Pass::threads, Pass::resident)
    kernel(const __grid_constant__ Given given) {{
sum_filter_grads(given.work, given.dy, given.x, given.partials);
}}
)",
                                                        pass.source),
                                            false, pass.most_shared_bytes});
  const auto entries = static_cast<int>(request.outputs[0].size());
  const auto run = [=](const Launch& launch) {
    std::vector<uint64_t> argument = pass.work;
    for (void* address : {launch.inputs[0], launch.inputs[1], launch.workspace})
      argument.push_back(bits_as<uint64_t>(address));
    code.launch(pass.grid, launch, argument.data());
    const PartialSums sums{static_cast<float*>(launch.workspace),
                           launch.outputs[0],
                           DType::bf16,
                           1,
                           pass.parts,
                           entries};
    add_up({&sums, 1}, launch);
  };
  return {std::move(name), int64_t{sizeof(float)} * pass.parts * entries, run};
}

}  // namespace convoy::detail::cuda
