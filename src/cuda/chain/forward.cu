// The forward pass of a channel chain. A thread owns a pack of channels in some pixels of y.
#include "cuda/channel_tiles.cuh"
#include "kernels/chain.hpp"
#include "ops/pooling.hpp"

namespace convoy::detail::cuda {
namespace {

constexpr int in_flight = 4;

template <class T, int Width, class Activation, bool AddsResidual>
__global__ void __launch_bounds__(block_threads)
    map_kernel(const T* __restrict__ x, const T* __restrict__ residual, ChainParameters parameters,
               uint32_t pixels, int channels, T* __restrict__ y) {
  ChannelMap<float> maps[Width];
  share_channel_values(maps, channels, [&](int c) { return parameters.map(c); });
  const int c = block_channel<Width>() + lane_channel<Width>();
  if (c >= channels) return;
  const uint32_t step = gridDim.x * blockDim.y;
  for (uint32_t first = blockIdx.x * blockDim.y + threadIdx.y; first < pixels;
       first += in_flight * step) {
    Pack<T, Width> packs[in_flight];
    [[maybe_unused]] Pack<T, Width> residuals[in_flight];
#pragma unroll
    for (int i = 0; i < in_flight; ++i) {
      const int64_t at = int64_t{min(first + i * step, pixels - 1)} * channels + c;
      packs[i] = Pack<T, Width>::load(x + at);
      if constexpr (AddsResidual) residuals[i] = Pack<T, Width>::load(residual + at);
    }
#pragma unroll
    for (int i = 0; i < in_flight; ++i) {
      if (first + i * step >= pixels) break;
      float values[Width];
#pragma unroll
      for (int k = 0; k < Width; ++k) {
        float mapped = maps[k](packs[i].values[k]);
        if constexpr (AddsResidual) mapped += residuals[i].values[k];
        values[k] = Activation{}.value(mapped);
      }
      store_rounded(y + int64_t{first + i * step} * channels + c, values);
    }
  }
}

struct PoolShape {
  uint32_t pixels;  // of y
  int channels, x_height, x_width, tile_height;
  Divisor tile_width, y_height, y_width;
};

template <class T, int Width, class Activation>
__global__ void __launch_bounds__(block_threads)
    pool_kernel(const T* __restrict__ x, ChainParameters parameters, PoolShape shape,
                T* __restrict__ y, uint8_t* __restrict__ slots) {
  const int channels = shape.channels;
  ChannelMap<float> maps[Width];
  share_channel_values(maps, channels, [&](int c) { return parameters.map(c); });
  const int c = block_channel<Width>() + lane_channel<Width>();
  if (c >= channels) return;
  const uint32_t taps = shape.tile_height * shape.tile_width.value;
  for (uint32_t pixel = blockIdx.x * blockDim.y + threadIdx.y; pixel < shape.pixels;
       pixel += gridDim.x * blockDim.y) {
    const uint32_t row = pixel / shape.y_width;
    const uint32_t n = row / shape.y_height;
    const uint32_t top = n * shape.x_height + (row - n * shape.y_height.value) * shape.tile_height;
    const uint32_t corner =
        top * shape.x_width + (pixel - row * shape.y_width.value) * shape.tile_width.value;
    float best[Width];
    uint32_t best_slots[Width] = {};
#pragma unroll
    for (int k = 0; k < Width; ++k) best[k] = -INFINITY;
    for (uint32_t first = 0; first < taps; first += in_flight) {
      Pack<T, Width> packs[in_flight];
#pragma unroll
      for (int i = 0; i < in_flight; ++i) {
        const uint32_t tap = min(first + i, taps - 1);
        const uint32_t u = tap / shape.tile_width;
        const uint32_t source = corner + u * shape.x_width + tap - u * shape.tile_width.value;
        packs[i] = Pack<T, Width>::load(x + int64_t{source} * channels + c);
      }
#pragma unroll
      for (int i = 0; i < in_flight; ++i) {
        if (first + i >= taps) break;
#pragma unroll
        for (int k = 0; k < Width; ++k) {
          const float value = Activation{}.value(maps[k](packs[i].values[k]));
          if (!beats(value, best[k])) continue;
          best[k] = value;
          best_slots[k] = first + i;
        }
      }
    }
    const int64_t at = int64_t{pixel} * channels + c;
    store_rounded(y + at, best);
    if (!slots) continue;
    Pack<uint8_t, Width> packed;
#pragma unroll
    for (int k = 0; k < Width; ++k) packed.values[k] = best_slots[k];
    packed.store(slots + at);
  }
}

template <class T, int Width, class Activation>
void run_forward(const ChainForward& chain, const Call& call) {
  const Extents x = chain_extents(chain);
  const Extents y{x.n, x.c, x.h / chain.tile[0], x.w / chain.tile[1]};
  const auto pixels = static_cast<uint32_t>(y.n * y.h * y.w);
  const auto channels = static_cast<int>(x.c);
  const ChainParameters parameters = ChainParameters::from(chain, call, chain.first_parameter());
  const ChannelTiles tiles(pixels, channels, Width, chain.pools() ? 1 : in_flight);
  if (!chain.pools()) {
    const bool adds = chain.adds_residual;
    return launch_kernel(
        adds ? map_kernel<T, Width, Activation, true> : map_kernel<T, Width, Activation, false>,
        tiles.grid, tiles.block, call, call.input<T>(0), adds ? call.input<T>(1) : nullptr,
        parameters, pixels, channels, call.output<T>());
  }
  const PoolShape shape{pixels,
                        channels,
                        static_cast<int>(x.h),
                        static_cast<int>(x.w),
                        static_cast<int>(chain.tile[0]),
                        Divisor(chain.tile[1]),
                        Divisor(y.h),
                        Divisor(y.w)};
  launch_kernel(pool_kernel<T, Width, Activation>, tiles.grid, tiles.block, call, call.input<T>(0),
                parameters, shape, call.output<T>(),
                chain.keeps_slots ? call.output<uint8_t>(1) : nullptr);
}

}  // namespace

void add_chain_forward_kernel(KernelTable& table) {
  table.add_fast(ChainForward::name, [](const KernelRequest& request) {
    const Chain& chain = *request.op.as<ChainForward>();
    std::optional<Kernel> kernel;
    visit_pack(request.inputs[0].dtype, chain_extents(chain).c,
               [&]<class T>(std::type_identity<T>, auto width) {
                 visit_activation(chain, [&]<class Activation>(Activation) {
                   kernel = make_kernel<ChainForward>(
                       "fused", 0, request, run_forward<T, decltype(width)::value, Activation>);
                 });
               });
    return kernel;
  });
}

}  // namespace convoy::detail::cuda
