// Plans the kernels of cuda/products/compiled/depthwise.hpp.
#include "cuda/products/compiled/depthwise.hpp"
#include "base/errors.hpp"
#include "cuda/products/compiled/compiled.hpp"

namespace convoy::detail::cuda {
namespace {

SlidingForm sliding_form_of(const ConvProblem& conv, const Pointwise& epilogue) {
  const int stride = static_cast<int>(conv.window.stride[0]);
  const bool is_transposed = conv.pass == ConvProblem::Pass::input_grad;
  return {.channels = static_cast<int>(conv.groups),
          .side = static_cast<int>(conv.w.dim(2)),
          .dilation = static_cast<int>(conv.window.dilation[0]),
          .down = is_transposed ? 1 : stride,
          .up = is_transposed ? stride : 1,
          .flips = is_transposed && stride == 1,
          .reads_more = count_streams(epilogue) > 1};
}

std::string sliding_source(const SlidingForm& form) {
  return fmt::format(R"(#include "cuda/products/compiled/depthwise.hpp"
constexpr SlidingForm form{{{}, {}, {}, {}, {}, {}, {}}};
#include "cuda/products/compiled/depthwise.cuh"
using Pass = SlidingPass;)",
                     form.channels, form.side, form.dilation, form.down, form.up, form.flips,
                     form.reads_more);
}

/// All but the strips.
SlidingWork sliding_work_of(const ConvProblem& conv, const SlidingForm& form) {
  const bool is_transposed = conv.pass == ConvProblem::Pass::input_grad;
  const auto length = [&](bool of_x, int axis) {
    return static_cast<int>((of_x ? conv.x : conv.y).dim(2 + axis));
  };
  const auto padding = [&](int axis) {
    const int given = static_cast<int>(conv.window.padding.at(axis)) / form.dilation;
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
int cut_into_strips(SlidingWork& work, const SlidingForm& form, int64_t samples, int most_blocks) {
  const int64_t blocks =
      std::clamp(multiprocessors * form.resident() / form.tiles(), 1, most_blocks);
  const int64_t phases = samples * form.dilation * form.dilation;
  const int64_t rows = form.in_phase(work.target_height);
  const int64_t runs =
      ceil_div(form.in_phase(work.target_width) + work.left_padding % form.up, form.run());
  const auto items_of = [&](int64_t height) { return phases * ceil_div(rows, height) * runs; };
  const auto turns = [&](int64_t height) {
    const int64_t read = std::min<int64_t>((height + form.open_rows() - 1) * form.down / form.up,
                                           form.in_phase(work.source_height));
    return ceil_div(items_of(height), blocks * form.rows()) * (ceil_div(read, form.down) + 2);
  };
  int64_t best = rows;
  for (int64_t strips = 2; strips <= rows; ++strips) {
    const int64_t height = ceil_div(rows, strips);
    if (turns(height) < turns(best)) best = height;
  }
  work.strip_height = static_cast<int>(best);
  work.strips = Divisor(ceil_div(rows, best));
  work.runs = Divisor(runs);
  work.items = static_cast<int>(items_of(best));
  return static_cast<int>(std::min(blocks, ceil_div(work.items, form.rows())));
}

}  // namespace

bool suits_sliding_rows(const ConvProblem& conv) {
  const int64_t side = conv.w.dim(2);
  const Window& window = conv.window;
  const int64_t dilation = window.dilation[0], stride = window.stride[0];
  const auto keeps_phases = [&](int64_t padding) {
    return padding % dilation == 0 && padding < side * dilation;
  };
  // Indices of the padding must not overflow either.
  const int64_t margin = 16 * dilation * (conv.x.dim(3) + 16) * conv.groups;
  return conv.x.dtype == DType::bf16 && conv.groups % 2 == 0 && conv.w.dim(3) == side &&
         (side == 3 || side == 5 || side == 7) && window.dilation[1] == dilation &&
         window.stride[1] == stride && (stride == 1 || (stride == 2 && dilation == 1)) &&
         dilation <= std::min(conv.x.dim(2), conv.x.dim(3)) &&
         std::ranges::all_of(window.padding, keeps_phases) &&
         std::max(conv.x.size(), conv.y.size()) + margin <= INT32_MAX;
}

Candidates sliding_rows(const KernelRequest& request, CompiledKernels& compiled) {
  const ConvProblem conv = convolution_of(request);
  const SlidingForm form =
      sliding_form_of(conv, request.op.as<Product>()->epilogue_as_program(request.inputs));
  SlidingWork work = sliding_work_of(conv, form);
  const int parts = cut_into_strips(work, form, conv.x.dim(0), most_parts(request));
  const ProgramPass pass{sliding_source(form),
                         fixed_work(work),
                         {dim3(parts, form.tiles()), dim3(form.lanes(), form.rows())},
                         parts};
  const auto compile =
      conv.pass == ConvProblem::Pass::weight_grad ? compile_filter_grads : compile_program;
  return {1, [=, &compiled](int) { return compile("own, sliding", request, pass, compiled); },
          own_version};
}

}  // namespace convoy::detail::cuda
