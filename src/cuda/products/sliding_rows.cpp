// Plans the kernels of cuda/products/sliding_form.hpp.
#include "base/errors.hpp"
#include "cuda/jit/compiled_kernels.hpp"
#include "cuda/jit/partial_sums.hpp"
#include "cuda/products/sliding_form.hpp"
#include "cuda/products/suppliers.hpp"

namespace convoy::detail::cuda {
namespace {

SlidingForm sliding_form_of(const ConvProblem& conv, const Product& product) {
  const int stride = static_cast<int>(conv.window.stride[0]);
  const bool is_transposed = conv.pass == ConvProblem::Pass::input_grad;
  const bool ends = slides_with_epilogue(product);
  return {.channels = static_cast<int>(conv.groups),
          .side = static_cast<int>(conv.w.dim(2)),
          .down = is_transposed ? 1 : stride,
          .up = is_transposed ? stride : 1,
          .flips = is_transposed && stride == 1,
          .adds_bias = ends && product.adds_bias,
          .rectifies = ends && product.rectifies,
          .gives_moments = product.gives_moments};
}

KernelSource sliding_source(const SlidingForm& form, std::string_view function) {
  return {fmt::format(R"(#include "cuda/products/sliding_form.hpp"
using namespace convoy::detail::cuda;
constexpr SlidingForm form{{{}, {}, {}, {}, {}, {}, {}, {}}};
#include "cuda/products/sliding_rows.cuh"
extern "C" __global__ void __launch_bounds__(SlidingForm::threads, {})
    kernel(const __grid_constant__ SlidingPass pass) {{ {}(pass); }}
)",
                      form.channels, form.side, form.down, form.up, form.flips, form.adds_bias,
                      form.rectifies, form.gives_moments, form.resident(), function)};
}

/// All but the strips and the addresses.
SlidingPass sliding_pass_of(const ConvProblem& conv, const SlidingForm& form) {
  const bool is_transposed = conv.pass == ConvProblem::Pass::input_grad;
  const auto length = [&](bool of_x, int axis) {
    return static_cast<int>((of_x ? conv.x : conv.y).dim(2 + axis));
  };
  const auto padding = [&](int axis) {
    const int given = static_cast<int>(conv.window.padding.at(axis));
    return form.flips ? form.side - 1 - given : given;
  };
  return {length(!is_transposed, 0),
          length(!is_transposed, 1),
          length(is_transposed, 0),
          length(is_transposed, 1),
          padding(0),
          padding(1)};
}

/// Cuts the target into the strips that end soonest, and gives the blocks along x.
int cut_into_strips(SlidingPass& pass, const SlidingForm& form, int64_t samples, int most_blocks) {
  constexpr int multiprocessors = 132;  // fixed, so that sums have one order on every GPU
  const int64_t blocks =
      std::clamp(multiprocessors * form.resident() / form.tiles(), 1, most_blocks);
  const int64_t runs = ceil_div(pass.target_width + pass.left_padding % form.up, form.run());
  const auto items_of = [&](int64_t height) {
    return samples * ceil_div(pass.target_height, height) * runs;
  };
  const auto turns = [&](int64_t height) {
    const int64_t read = std::min<int64_t>((height + form.open_rows() - 1) * form.down / form.up,
                                           pass.source_height);
    return ceil_div(items_of(height), blocks * form.rows()) * (ceil_div(read, form.down) + 2);
  };
  int64_t best = pass.target_height;
  for (int64_t strips = 2; strips <= pass.target_height; ++strips) {
    const int64_t height = ceil_div(pass.target_height, strips);
    if (turns(height) < turns(best)) best = height;
  }
  pass.strip_height = static_cast<int>(best);
  pass.strips = static_cast<int>(ceil_div(pass.target_height, best));
  pass.runs = static_cast<int>(runs);
  pass.items = static_cast<int>(items_of(best));
  return static_cast<int>(std::min(blocks, ceil_div(pass.items, form.rows())));
}

}  // namespace

bool suits_sliding_rows(const ConvProblem& conv) {
  const int64_t side = conv.w.dim(2);
  const Window& window = conv.window;
  // Indices of the padding must not overflow either.
  const int64_t margin = 16 * (conv.x.dim(3) + 16) * conv.groups;
  return conv.x.dtype == DType::bf16 && conv.groups % 2 == 0 && conv.w.dim(3) == side &&
         (side == 3 || side == 5 || side == 7) && window.dilation == Size2{1, 1} &&
         (window.stride == Size2{1, 1} || window.stride == Size2{2, 2}) &&
         std::ranges::max(window.padding) < side &&
         std::max(conv.x.size(), conv.y.size()) + margin <= INT32_MAX;
}

Kernel own_sliding_rows(const KernelRequest& request, CompiledKernels& compiled) {
  const ConvProblem conv = convolution_of(request);
  const Product& product = *request.op.as<Product>();
  const SlidingForm form = sliding_form_of(conv, product);
  SlidingPass planned = sliding_pass_of(conv, form);
  planned.parts = form.gives_moments ? static_cast<int>(request.outputs[1].dim(0)) : INT32_MAX;
  const dim3 blocks(cut_into_strips(planned, form, conv.x.dim(0), planned.parts), form.tiles());
  const dim3 threads(form.lanes(), form.rows());

  if (conv.pass != ConvProblem::Pass::weight_grad) {
    const auto run = [=, code = compiled.get(sliding_source(form, "convolve")),
                      bias = product.bias_position()](const Launch& launch) {
      SlidingPass pass = planned;
      pass.source = static_cast<const BFloat16*>(launch.inputs[0]);
      pass.filters = static_cast<const BFloat16*>(launch.inputs[1]);
      pass.target = static_cast<BFloat16*>(launch.outputs[0]);
      if (form.adds_bias) pass.bias = static_cast<const float*>(launch.inputs[bias]);
      if (form.gives_moments) pass.moments = static_cast<Moments*>(launch.outputs[1]);
      code.launch(blocks, threads, launch, &pass);
    };
    return {"own, sliding", 0, run};
  }
  const int entries = form.channels * form.taps();
  const auto run =
      [=, code = compiled.get(sliding_source(form, "sum_filter_grads"))](const Launch& launch) {
        SlidingPass pass = planned;
        pass.target = static_cast<BFloat16*>(launch.inputs[0]);
        pass.source = static_cast<const BFloat16*>(launch.inputs[1]);
        pass.partials = static_cast<float*>(launch.workspace);
        code.launch(blocks, threads, launch, &pass);
        const PartialSums sums{pass.partials, launch.outputs[0], DType::bf16, 1, blocks.x, entries};
        add_up({&sums, 1}, launch);
      };
  return {"own, sliding", int64_t{sizeof(float)} * blocks.x * entries, run};
}

}  // namespace convoy::detail::cuda
