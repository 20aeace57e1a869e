// The filters' gradient of cuda/products/sliding_rows.cuh. A thread slides down x as the forward
// pass does, and holds the open rows of dy where that holds sums.
#include "cuda/products/sliding_rows.cuh"

namespace convoy::detail::cuda {
namespace {

/// Leaves the block's sums in its row of `partials`, in the filters' own order.
template <class Form>
__device__ void store_block_sums(const float (&own)[Form::taps][Form::width], int channels,
                                 float* partials) {
  constexpr int in_thread = Form::width * Form::side;
  __shared__ float table[sliding_threads * in_thread];
  const int thread = threadIdx.y * blockDim.x + threadIdx.x;
  const int columns = blockDim.x * in_thread;
#pragma unroll
  for (int u = 0; u < Form::side; ++u) {
    __syncthreads();
#pragma unroll
    for (int n = 0; n < in_thread; ++n)
      table[thread * in_thread + n] = own[u * Form::side + n % Form::side][n / Form::side];
    __syncthreads();
#pragma unroll 1
    for (int column = thread; column < columns; column += blockDim.x * blockDim.y) {
      float sum = 0;
      for (int row = 0; row < blockDim.y; ++row) sum += table[row * columns + column];
      const int channel = blockIdx.y * blockDim.x * Form::width + column / Form::side;
      const int tap = u * Form::side + column % Form::side;
      if (channel < channels)
        partials[(int64_t{blockIdx.x} * channels + channel) * Form::taps + tap] = sum;
    }
  }
}

template <class Form>
__global__ void __launch_bounds__(sliding_threads, Form::resident)
    sliding_grad_kernel(const __grid_constant__ SlidingSizes sizes, const BFloat16* dy,
                        const BFloat16* x, float* partials) {
  wait_for_operands();
  constexpr int width = Form::width;
  float sums[Form::taps][width] = {};
  for_own_sliding_items<Form>(sizes, [&](const SlidingItem<Form>& item) {
    float open_dy[Form::open_rows][Form::run][width] = {};
    auto next = item.read(x, item.first_turn);
    typename Form::Values next_dy[Form::run];
    // A turn opens the row of its own number.
    const auto read_dy = [&](int row) {
#pragma unroll
      for (int i = 0; i < Form::run; ++i) {
        next_dy[i] = Form::Values::load_or_zeros(dy + item.in_target(row, i), item.owns(row, i));
        if (Form::side < 7 && item.owns(row + 2, i)) prefetch(dy + item.in_target(row + 2, i));
      }
    };
    read_dy(item.first_turn);
#pragma unroll 1
    for (int turn = item.first_turn; turn < item.end_turn; ++turn) {
#pragma unroll
      for (int n = 0; n < Form::open_rows * Form::run * width; ++n) {
        const int open = n / width / Form::run, i = n / width % Form::run, k = n % width;
        const bool is_new = open == Form::open_rows - 1;
        open_dy[open][i][k] = is_new ? next_dy[i][k] : open_dy[is_new ? 0 : open + 1][i][k];
      }
      const auto rows = next;
      next = item.read(x, turn + 1);
      read_dy(turn + 1);
      if (!item.reads_anything(turn)) continue;
#pragma unroll
      for (int which = 0; which < Form::down; ++which) {
        for_each_product<Form>(which, [&](int open, int i, int tap, int column) {
#pragma unroll
          for (int k = 0; k < width; ++k)
            sums[tap][k] += open_dy[open][i][k] * rows.at[which][column][k];
        });
      }
    }
  });
  store_block_sums<Form>(sums, sizes.channels, partials);
}

struct StoreNarrow {
  BFloat16* dw;
  __device__ void operator()(int index, float sum) const { dw[index] = BFloat16(sum); }
};

template <class Form>
Kernel make_sliding_grad(const KernelRequest& request, const ConvProblem& conv) {
  SlidingSizes sizes = sliding_sizes(conv.x, conv.y, conv.window.padding);
  const Grid grid = share_out<Form>(sizes, conv.x.dim(0), INT32_MAX);
  const int entries = sizes.channels * Form::taps;
  const auto run = [=](const Product&, const Call& call) {
    auto* partials = static_cast<float*>(call.workspace);
    launch_kernel(sliding_grad_kernel<Form>, grid, call, sizes, call.input<BFloat16>(0),
                  call.input<BFloat16>(1), partials);
    sum_columns(call, partials, grid.blocks.x, entries, StoreNarrow{call.output<BFloat16>()});
  };
  return make_kernel<Product>("own, sliding", grid.blocks.x * entries * sizeof(float), request,
                              run);
}

}  // namespace

Kernel sliding_filter_grad(const KernelRequest& request) {
  const ConvProblem conv = convolution_of(request);
  Kernel kernel;
  visit_sliding_form<false>(
      conv, [&]<class Form>(Form) { kernel = make_sliding_grad<Form>(request, conv); });
  return kernel;
}

}  // namespace convoy::detail::cuda
