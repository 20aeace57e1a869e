#include "cuda/products/compiled/compiled.hpp"

#include "base/errors.hpp"
#include "cuda/jit/partial_sums.hpp"
#include "cuda/products/conv_tiling.hpp"

namespace convoy::detail::cuda {

std::string wgmma_source(int columns, bool transposes_a, bool transposes_b) {
  const int sums = columns / 2;
  std::vector<std::string> places, registers;
  for (int i = 0; i < sums; ++i) {
    places.push_back(fmt::format("%{}", i));
    registers.push_back(fmt::format("\"+f\"(sums[{}])", i));
  }
  return fmt::format(R"(inline void start_product(float (&sums)[{}], uint64_t a, uint64_t b) {{
asm volatile("wgmma.mma_async.sync.aligned.m64n{}k16.f32.bf16.bf16 {{{}}}, %{}, %{}, 1, 1, 1, {:d}, {:d};"
             : {} : "l"(a), "l"(b));
}})",
                     sums, columns, fmt::join(places, ", "), sums, sums + 1, transposes_a,
                     transposes_b, fmt::join(registers, ", "));
}

int most_parts(const KernelRequest& request) {
  return request.op.as<Product>()->gives_moments ? static_cast<int>(request.outputs[1].dim(0))
                                                 : INT16_MAX;
}

std::optional<Gather> gather_of(const KernelRequest& request) {
  const std::optional<ConvProblem> problem = as_convolution(request);
  if (request.inputs[0].dtype != DType::bf16 || !problem) return std::nullopt;
  const ConvProblem& conv = *problem;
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
    std::vector<uint64_t> argument = pass.work(launch);
    for (void* address : {launch.inputs[0], launch.inputs[1], launch.workspace})
      argument.push_back(bits_as<uint64_t>(address));
    code.launch(pass.grid, launch, std::move(argument));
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
