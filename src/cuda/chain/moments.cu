// Batch norm's moments in one pass. A block's pixels are one part.
#include "cuda/chain/channel_tiles.cuh"
#include "ops/batch_norm.hpp"
#include "ops/chain.hpp"

namespace convoy::detail::cuda {
namespace {

/// What `for_own_items` gives the block, going backwards from a last run that may be short.
__device__ int pixels_of_block(int pixels) {
  const int runs = runs_of(pixels);
  const int rows = blockDim.y;
  const int round = gridDim.x * rows;
  const int own = runs / round * rows + min(max(runs % round - int(blockIdx.x) * rows, 0), rows);
  return own * pixels_in_run - (blockIdx.x == 0 ? runs * pixels_in_run - pixels : 0);
}

template <class T, int Width>
__global__ void __launch_bounds__(block_threads, 4)
    moments_kernel(const T* x, int pixels, int channels, int pitch, Moments* moments) {
  wait_for_operands();
  const int c = own_channel<Width>();
  FloatSums<2> sums[Width] = {};
  const auto pivot = Pack<T, Width>::load_or_zeros(x + c, c < channels);
  for_own_items(c < channels ? runs_of(pixels) : 0, Direction::backwards, [&](int item) {
    const PixelPlaces places = PixelPlaces::of_run(item, pixels, pitch, c);
    const auto packs = places.load<Width>(x);
#pragma unroll
    for (int i = 0; i < pixels_in_run; ++i) {
      const auto values = places.exists[i] ? packs[i] : pivot;
#pragma unroll
      for (int k = 0; k < Width; ++k) {
        const float offset = values[k] - pivot[k];
        sums[k].values[0] += offset;
        sums[k].values[1] += offset * offset;
      }
    }
  });
  sum_over_pixels(sums, channels, [&](int channel, const FloatSums<2>& sum) {
    moments[int64_t{blockIdx.x} * channels + channel] = Moments::around(
        convert<double>(x[channel]), pixels_of_block(pixels), sum.values[0], sum.values[1]);
  });
}

template <class T, int Width>
void run_moments(const ChannelMoments&, const Call& call) {
  const int64_t pixels = pixels_of(call.input_types[0]);
  const int64_t channels = call.input_types[0].dim(1);
  Grid grid = channel_tiles(pixels, channels, Width);
  grid.blocks.x = call.output_types[0].dim(0);
  launch_kernel(moments_kernel<T, Width>, grid, call, call.input<T>(0), pixels, channels,
                call.input_types[0].pitch(), call.output<Moments>());
}

}  // namespace

void add_moments_kernel(KernelTable& table) {
  table.add_fast(ChannelMoments::name, [](const KernelRequest& request) {
    const TensorType& x = request.inputs[0];
    std::optional<Kernel> kernel;
    if (!suits_chain(x)) return kernel;
    visit_pack(x.dtype, x.dim(1), [&]<class T, int Width>(std::type_identity<T>, Constant<Width>) {
      kernel = make_kernel<ChannelMoments>("fused", 0, request, run_moments<T, Width>);
    });
    return kernel;
  });
}

}  // namespace convoy::detail::cuda
