// Batch norm's moments in one pass. A block owns one part of the pixels.
#include "cuda/channel_tiles.cuh"
#include "ops/batch_norm.hpp"
#include "ops/chain.hpp"

namespace convoy::detail::cuda {
namespace {

template <class T, int Width>
__global__ void __launch_bounds__(block_threads)
    moments_kernel(const T* __restrict__ x, int64_t pixels, int channels, Moments* moments) {
  constexpr int in_flight = 4;
  const int64_t begin = part_begin(blockIdx.x, gridDim.x, pixels);
  const int64_t count = part_begin(blockIdx.x + 1, gridDim.x, pixels) - begin;
  const T* part = x + begin * channels;
  const int c = block_channel<Width>() + lane_channel<Width>();
  float sums[Width] = {};
  float squares[Width] = {};
  if (c < channels) {
    const auto pivot = Pack<T, Width>::load(part + c);
    for (int64_t first = threadIdx.y; first < count; first += in_flight * blockDim.y) {
      Pack<T, Width> packs[in_flight];
#pragma unroll
      for (int i = 0; i < in_flight; ++i) {
        // Past the end, the pivot's own pixel adds nothing.
        const int64_t pixel = first + i * blockDim.y;
        packs[i] = Pack<T, Width>::load(part + (pixel < count ? pixel : 0) * channels + c);
      }
#pragma unroll
      for (int i = 0; i < in_flight; ++i) {
#pragma unroll
        for (int k = 0; k < Width; ++k) {
          const float offset = packs[i].values[k] - pivot.values[k];
          sums[k] += offset;
          squares[k] += offset * offset;
        }
      }
    }
  }
  sum_over_pixels(sums, squares, channels, [&](int channel, float sum, float sum_of_squares) {
    moments[int64_t{blockIdx.x} * channels + channel] =
        Moments::around(convert<double>(part[channel]), count, sum, sum_of_squares);
  });
}

template <class T, int Width>
void run_moments(const ChannelMoments&, const Call& call) {
  const int64_t pixels = pixels_of(call.input_types[0]);
  const auto channels = static_cast<int>(call.input_types[0].dim(1));
  const ChannelTiles tiles(pixels, channels, Width, 1);
  launch_kernel(moments_kernel<T, Width>, dim3(call.output_types[0].dim(0), tiles.grid.y),
                tiles.block, call, call.input<T>(0), pixels, channels, call.output<Moments>());
}

}  // namespace

void add_moments_kernel(KernelTable& table) {
  table.add_fast(ChannelMoments::name, [](const KernelRequest& request) {
    const TensorType& x = request.inputs[0];
    std::optional<Kernel> kernel;
    if (x.dim(1) > most_fused_channels) return kernel;
    visit_pack(x.dtype, x.dim(1), [&]<class T>(std::type_identity<T>, auto width) {
      kernel =
          make_kernel<ChannelMoments>("fused", 0, request, run_moments<T, decltype(width)::value>);
    });
    return kernel;
  });
}

}  // namespace convoy::detail::cuda
