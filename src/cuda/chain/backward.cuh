// The backward passes of a channel chain. A thread owns a pack of channels in some pixels of x, and
// fetches for each the gradient of the tile that it lies in. Each block leaves its channels' sums
// in the workspace, and a second launch adds those up.
#include "cuda/channel_tiles.cuh"
#include "kernels/chain.hpp"

namespace convoy::detail::cuda {
namespace {

constexpr int in_flight = 2;

struct BackwardShape {
  uint32_t pixels;  // of x
  int channels;
  uint32_t y_height, y_width;
  Divisor x_height, x_width, tile_height, tile_width;
};

/// What one pixel's gradient is made from.
template <class T, int Width>
struct Upstream {
  static constexpr uint32_t outside_every_tile = 256;
  Pack<T, Width> x{};
  Pack<T, Width> dy{};
  Pack<uint8_t, Width> slots{};
  uint32_t own_slot = 0;

  __device__ void load(const ChainGradOperands<T>& operands, const BackwardShape& shape,
                       uint32_t pixel, int c) {
    if (operands.x) x = Pack<T, Width>::load(operands.x + int64_t{pixel} * shape.channels + c);
    if (operands.slots) {
      const uint32_t row = pixel / shape.x_width;
      const uint32_t n = row / shape.x_height;
      const uint32_t i = row - n * shape.x_height.value;
      const uint32_t j = pixel - row * shape.x_width.value;
      const uint32_t p = i / shape.tile_height;
      const uint32_t q = j / shape.tile_width;
      if (p >= shape.y_height || q >= shape.y_width) {
        own_slot = outside_every_tile;
        return;
      }
      own_slot = (i - p * shape.tile_height.value - q) * shape.tile_width.value + j;
      pixel = (n * shape.y_height + p) * shape.y_width + q;
      slots = Pack<uint8_t, Width>::load(operands.slots + int64_t{pixel} * shape.channels + c);
    }
    dy = Pack<T, Width>::load(operands.dy + int64_t{pixel} * shape.channels + c);
  }

  [[nodiscard]] __device__ float gradient(int k) const {
    return slots.values[k] == own_slot ? float(dy.values[k]) : 0.0F;
  }
};

struct PartialSums {
  float plain = 0;
  float centred = 0;

  __device__ friend PartialSums operator+(PartialSums a, PartialSums b) {
    return {a.plain + b.plain, a.centred + b.centred};
  }
};

struct StoreSums {
  const Statistics<float>* statistics;
  float* bias_grad;
  float* weight_grad;

  __device__ void operator()(int64_t c, PartialSums sums) const {
    bias_grad[c] = sums.plain;
    if (statistics) weight_grad[c] = sums.centred * statistics[c].inverse_deviation;
  }
};

template <class T, int Width, class Activation, ChainResults Results>
__global__ void __launch_bounds__(block_threads, 2)
    backward_kernel(ChainGradOperands<T> operands, BackwardShape shape, T* __restrict__ dx,
                    PartialSums* partials, StoreSums store_sums) {
  const int channels = shape.channels;
  ChannelMap<float> maps[Width];
  ChannelCorrection<float> corrections[Width];
  share_channel_values(maps, channels, [&](int c) { return operands.parameters.map(c); });
  if constexpr (Results == ChainResults::input_grad) {
    share_channel_values(corrections, channels,
                         [&](int c) { return operands.parameters.correction(c); });
  }
  const bool is_norm = operands.parameters.statistics != nullptr;
  const int c = block_channel<Width>() + lane_channel<Width>();
  const uint32_t step = gridDim.x * blockDim.y;
  float plain[Width] = {};
  float centred[Width] = {};
  for (uint32_t first = blockIdx.x * blockDim.y + threadIdx.y; first < shape.pixels && c < channels;
       first += in_flight * step) {
    Upstream<T, Width> upstream[in_flight];
#pragma unroll
    for (int i = 0; i < in_flight; ++i) {
      upstream[i].load(operands, shape, min(first + i * step, shape.pixels - 1), c);
    }
#pragma unroll
    for (int i = 0; i < in_flight; ++i) {
      if (first + i * step >= shape.pixels) break;
      float values[Width];
#pragma unroll
      for (int k = 0; k < Width; ++k) {
        const float x = upstream[i].x.values[k];
        const float g = upstream[i].gradient(k) * Activation{}.slope(maps[k](x));
        plain[k] += g;
        if constexpr (Results == ChainResults::sums) centred[k] += g * (x - maps[k].mean);
        const bool corrects = Results == ChainResults::input_grad && is_norm;
        values[k] = corrects ? corrections[k].input_grad(maps[k], x, g) : g;
      }
      if constexpr (Results != ChainResults::sums) {
        store_rounded(dx + int64_t{first + i * step} * channels + c, values);
      }
    }
  }
  if constexpr (Results != ChainResults::input_grad) {
    sum_over_pixels(plain, centred, channels, [&](int channel, float first, float second) {
      if (gridDim.x == 1) return store_sums(channel, {first, second});
      partials[int64_t{channel} * gridDim.x + blockIdx.x] = {first, second};
    });
  }
}

ChannelTiles tiles_for(const Extents& x, int width) {
  const int64_t pixels = x.n * x.h * x.w;
  ChannelTiles tiles(pixels, x.c, width, in_flight);
  // For so few pixels, a second launch would cost more than more blocks could save.
  if (tiles.grid.x <= 4) tiles.grid.x = 1;
  return tiles;
}

template <class T, int Width, class Activation, ChainResults Results>
void run_backward(const Chain& chain, const Call& call) {
  const Extents x = chain_extents(chain);
  const BackwardShape shape{static_cast<uint32_t>(x.n * x.h * x.w),
                            static_cast<int>(x.c),
                            static_cast<uint32_t>(x.h / chain.tile[0]),
                            static_cast<uint32_t>(x.w / chain.tile[1]),
                            Divisor(x.h),
                            Divisor(x.w),
                            Divisor(chain.tile[0]),
                            Divisor(chain.tile[1])};
  const ChainGradOperands<T> operands(chain, call);
  StoreSums store_sums{operands.parameters.statistics, nullptr, nullptr};
  if (Results != ChainResults::input_grad) {
    store_sums.bias_grad = call.output<float>(Results == ChainResults::both ? 1 : 0);
    store_sums.weight_grad = store_sums.statistics ? call.output<float>(1) : nullptr;
  }
  auto* partials = static_cast<PartialSums*>(call.workspace);
  const ChannelTiles tiles = tiles_for(x, Width);
  launch_kernel(backward_kernel<T, Width, Activation, Results>, tiles.grid, tiles.block, call,
                operands, shape, call.output<T>(), partials, store_sums);
  if (Results == ChainResults::input_grad || tiles.grid.x == 1) return;
  CudaLoops::reduce_once<PartialSums>(call, x.c, tiles.grid.x,
                                      ReadPartial<PartialSums>{partials, tiles.grid.x}, store_sums);
}

template <class Definition, ChainResults Results>
std::optional<Kernel> make_backward(const KernelRequest& request) {
  const Chain& chain = *request.op.as<Definition>();
  const Extents x = chain_extents(chain);
  std::optional<Kernel> kernel;
  visit_pack(request.inputs[0].dtype, x.c, [&]<class T>(std::type_identity<T>, auto width) {
    const int64_t workspace = tiles_for(x, width).grid.x * x.c * sizeof(PartialSums);
    visit_activation(chain, [&]<class Activation>(Activation) {
      kernel =
          make_kernel<Definition>("fused", workspace, request,
                                  run_backward<T, decltype(width)::value, Activation, Results>);
    });
  });
  return kernel;
}

}  // namespace

void add_chain_backward_kernels(KernelTable& table) {
  table.add_fast(ChainSums::name, make_backward<ChainSums, ChainResults::sums>);
  table.add_fast(ChainInputGrad::name, [](const KernelRequest& request) {
    return request.op.as<ChainInputGrad>()->map == Chain::Map::bias
               ? make_backward<ChainInputGrad, ChainResults::both>(request)
               : make_backward<ChainInputGrad, ChainResults::input_grad>(request);
  });
}

}  // namespace convoy::detail::cuda
