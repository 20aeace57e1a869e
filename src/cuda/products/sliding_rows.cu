// The forward pass and the input's gradient of cuda/products/sliding_rows.cuh.
#include "cuda/products/sliding_rows.cuh"

#include "cuda/products/conv_tiling.hpp"
#include "ops/batch_norm_formulas.hpp"
#include "ops/unary_formulas.hpp"

namespace convoy::detail::cuda {
namespace {

struct SlidingPass {
  SlidingSizes sizes;
  const BFloat16* source;
  const BFloat16* filters;
  BFloat16* target;
  /// At stride 1, the input's gradient is a convolution by the flipped filters.
  bool flips;
  bool rectifies;
  /// These two may be null.
  const float* bias;
  Moments* moments;
  int parts;
};

/// Through shared memory, since each thread's filters are a run of their own.
template <class Form>
__device__ void load_filters(const SlidingPass& pass, float (&own)[Form::taps][Form::width]) {
  __shared__ uint32_t pairs[warp_threads * Form::width * Form::taps / 2];
  constexpr int in_lane = Form::width * Form::taps / 2;
  const int first = blockIdx.y * blockDim.x * in_lane;
  const int count = min(int(blockDim.x) * in_lane, pass.sizes.channels * Form::taps / 2 - first);
  for (int i = threadIdx.y * blockDim.x + threadIdx.x; i < count; i += blockDim.x * blockDim.y)
    pairs[i] = reinterpret_cast<const uint32_t*>(pass.filters)[first + i];
  __syncthreads();
  const auto* filters = reinterpret_cast<const BFloat16*>(pairs + threadIdx.x * in_lane);
#pragma unroll
  for (int k = 0; k < Form::width; ++k) {
#pragma unroll
    for (int tap = 0; tap < Form::taps; ++tap)
      own[tap][k] = filters[k * Form::taps + (pass.flips ? Form::taps - 1 - tap : tap)];
  }
}

/// A block's values are one part of the moments. Parts beyond the blocks are empty.
template <class Form>
__device__ void store_moments(const SlidingPass& pass, const FloatSums<3> (&own)[Form::width]) {
  __shared__ FloatSums<3> table[sliding_threads * Form::width];
  const int thread = threadIdx.y * blockDim.x + threadIdx.x;
  const int columns = blockDim.x * Form::width;
#pragma unroll
  for (int k = 0; k < Form::width; ++k) table[thread * Form::width + k] = own[k];
  __syncthreads();
  const int channel = blockIdx.y * columns + thread;
  if (thread >= columns || channel >= pass.sizes.channels) return;
  double sums[3] = {};
  for (int row = 0; row < blockDim.y; ++row) {
#pragma unroll
    for (int k = 0; k < 3; ++k) sums[k] += table[row * columns + thread].values[k];
  }
  // The values have eight bits, so their mean cannot dwarf their spread, and needs no pivot.
  const Moments moments = Moments::around(0, sums[0], sums[1], sums[2]);
  for (int part = blockIdx.x; part < pass.parts; part += gridDim.x)
    pass.moments[int64_t{part} * pass.sizes.channels + channel] =
        part == blockIdx.x ? moments : Moments{};
}

template <class Form>
__global__ void __launch_bounds__(sliding_threads, Form::resident)
    sliding_kernel(const __grid_constant__ SlidingPass pass) {
  wait_for_operands();
  constexpr int width = Form::width;
  float filters[Form::taps][width];
  load_filters<Form>(pass, filters);
  const int channel = sliding_channel<Form>();
  const auto bias = Pack<float, width>::load_or_zeros(pass.bias + channel,
                                                      pass.bias && channel < pass.sizes.channels);
  float count = 0, plain[width] = {}, squares[width] = {};

  for_own_sliding_items<Form>(pass.sizes, [&](const SlidingItem<Form>& item) {
    // Those that stay open from one turn to the next.
    float carried[Form::open_rows - Form::up][Form::run][width];
#pragma unroll
    for (int n = 0; n < (Form::open_rows - Form::up) * Form::run * width; ++n)
      carried[n / width / Form::run][n / width % Form::run][n % width] = bias[n % width];
    auto next = item.read(pass.source, item.first_turn);

    const auto take_turn = [&](int turn, auto multiplies) {
      const auto rows = next;
      next = item.read(pass.source, turn + 1);
      float sums[Form::open_rows][Form::run][width];
#pragma unroll
      for (int n = 0; n < Form::open_rows * Form::run * width; ++n) {
        const int open = n / width / Form::run, i = n / width % Form::run, k = n % width;
        constexpr int last = Form::open_rows - Form::up - 1;
        sums[open][i][k] = open <= last ? carried[open <= last ? open : 0][i][k] : bias[k];
      }
#pragma unroll
      for (int which = 0; which < (multiplies ? Form::down : 0); ++which) {
        for_each_product<Form>(which, [&](int open, int i, int tap, int column) {
#pragma unroll
          for (int k = 0; k < width; ++k)
            sums[open][i][k] += filters[tap][k] * rows.at[which][column][k];
        });
      }
#pragma unroll
      for (int n = 0; n < Form::up * Form::run; ++n) {
        const int open = n / Form::run, i = n % Form::run, row = item.target_row(turn) + open;
        if (!item.owns(row, i)) continue;
        const auto values = Form::Values::of([&](int k) {
          return pass.rectifies ? Relu{}.value(sums[open][i][k]) : sums[open][i][k];
        });
        values.store(pass.target + item.in_target(row, i));
        count += 1;
#pragma unroll
        for (int k = 0; k < width; ++k) {
          plain[k] += values[k];
          squares[k] += values[k] * values[k];
        }
      }
#pragma unroll
      for (int n = 0; n < (Form::open_rows - Form::up) * Form::run * width; ++n) {
        const int open = n / width / Form::run, i = n / width % Form::run, k = n % width;
        carried[open][i][k] = sums[open + Form::up][i][k];
      }
    };
    // Turns that read only padding have loops of their own, which keeps the main one free of moves.
    int turn = item.first_turn;
#pragma unroll 1
    for (; turn < item.end_turn && !item.reads_anything(turn); ++turn)
      take_turn(turn, std::false_type{});
#pragma unroll 1
    for (; turn < item.end_turn && item.reads_anything(turn); ++turn)
      take_turn(turn, std::true_type{});
#pragma unroll 1
    for (; turn < item.end_turn; ++turn) take_turn(turn, std::false_type{});
  });

  FloatSums<3> own[width];
#pragma unroll
  for (int k = 0; k < width; ++k) own[k] = {count, plain[k], squares[k]};
  if (Form::up == 1 && pass.moments) store_moments<Form>(pass, own);
}

template <class Form>
Kernel make_sliding_kernel(const KernelRequest& request, const ConvProblem& conv) {
  const bool is_forward = conv.pass == ConvProblem::Pass::forward;
  const bool flips = !is_forward && Form::up == 1;
  Size2 padding = conv.window.padding;
  for (int64_t& side : padding) side = flips ? Form::side - 1 - side : side;
  SlidingSizes sizes = sliding_sizes(request.inputs[0], request.outputs[0], padding);
  const Product& product = *request.op.as<Product>();
  const int parts = product.gives_moments ? request.outputs[1].dim(0) : INT32_MAX;
  const Grid grid = share_out<Form>(sizes, conv.x.dim(0), parts);
  const bool ends = slides_with_epilogue(product);
  return make_kernel<Product>("own, sliding", 0, request, [=](const Product& op, const Call& call) {
    launch_kernel(sliding_kernel<Form>, grid, call,
                  {sizes, call.input<BFloat16>(0), call.input<BFloat16>(1), call.output<BFloat16>(),
                   flips, ends && op.rectifies,
                   ends && op.adds_bias ? call.input<float>(op.bias_position()) : nullptr,
                   op.gives_moments ? call.output<Moments>(1) : nullptr, parts});
  });
}

}  // namespace

bool suits_sliding_rows(const ConvProblem& conv) {
  const int64_t side = conv.w.dim(2);
  const Window& window = conv.window;
  // Indices of the padding must not overflow either.
  const int64_t margin = 16 * (conv.x.dim(3) + 16) * conv.groups;
  return conv.x.dtype == DType::bf16 && conv.groups % 4 == 0 && conv.w.dim(3) == side &&
         (side == 3 || side == 5 || side == 7) && window.dilation == Size2{1, 1} &&
         (window.stride == Size2{1, 1} || window.stride == Size2{2, 2}) &&
         std::ranges::max(window.padding) < side &&
         std::max(conv.x.size(), conv.y.size()) + margin < Divisor::limit;
}

Candidates own_sliding_rows(const KernelRequest& request) {
  const ConvProblem conv = convolution_of(request);
  std::optional<Kernel> kernel;
  if (conv.pass == ConvProblem::Pass::weight_grad) {
    kernel = sliding_filter_grad(request);
  } else {
    visit_sliding_form<true>(
        conv, [&]<class Form>(Form) { kernel = make_sliding_kernel<Form>(request, conv); });
  }
  return {1, [kernel](int) { return kernel; }, own_version};
}

}  // namespace convoy::detail::cuda
