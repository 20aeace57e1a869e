// The end of a residual block. A thread owns eight channels, and so one byte of signs, in some
// pixels.
#include "cuda/chain/channel_tiles.cuh"
#include "kernels/chain.hpp"
#include "ops/residual.hpp"

namespace convoy::detail::cuda {
namespace {

constexpr int width = ResidualEnd::signs_in_byte;
using Values = Pack<BFloat16, width>;

template <int Norms>
struct Forward {
  const BFloat16* terms[2];
  ChainParameters norms[Norms];
  int pixels, channels;
  BFloat16* y;
  uint8_t* signs;
};

template <int Norms>
__global__ void __launch_bounds__(block_threads, 2)
    forward_kernel(const __grid_constant__ Forward<Norms> pass) {
  wait_for_operands();
  std::array<ChannelMap<float>, Norms> maps[width];
  share_channel_values(maps, pass.channels, [&](int c) {
    std::array<ChannelMap<float>, Norms> found;
    for (int n = 0; n < Norms; ++n) found[n] = pass.norms[n].map(c);
    return found;
  });
  const int c = own_channel<width>();
  if (c >= pass.channels) return;
  for_own_items(runs_of(pass.pixels), Direction::forwards, [&](int item) {
    const PixelPlaces places = PixelPlaces::of_run(item, pass.pixels, pass.channels, c);
    const auto x = places.load<width>(pass.terms[0]);
    const auto shortcut = places.load<width>(pass.terms[1]);
#pragma unroll
    for (int i = 0; i < pixels_in_run; ++i) {
      if (!places.exists[i]) break;
      uint32_t signs = 0;
      Values::of([&](int k) {
        const float other = shortcut[i][k];
        const float sum = maps[k][0](x[i][k]) + (Norms == 2 ? maps[k][Norms - 1](other) : other);
        if (Relu{}.derivative(sum) != 0) signs |= 1 << k;
        return Relu{}.value(sum);
      }).store(pass.y + places.at[i]);
      pass.signs[places.at[i] / width] = signs;
    }
  });
}

template <int Norms>
void run_forward(const ResidualForward&, const Call& call) {
  Forward<Norms> pass{{call.input<BFloat16>(0), call.input<BFloat16>(1)},
                      {},
                      static_cast<int>(pixels_of(call.input_types[0])),
                      static_cast<int>(call.input_types[0].dim(1)),
                      call.output<BFloat16>(0),
                      call.output<uint8_t>(1)};
  for (int n = 0; n < Norms; ++n) {
    pass.norms[n] = {call.input<Statistics<float>>(2 + 3 * n), call.input<float>(3 + 3 * n),
                     call.input<float>(4 + 3 * n)};
  }
  launch_kernel(forward_kernel<Norms>,
                channel_tiles(runs_of(pass.pixels), pass.channels, width, many_waves), call, pass);
}

/// From the sum of g, and then that of g * (x - mean) for each norm.
template <int Norms>
struct StoreSums {
  const Statistics<float>* statistics[Norms];
  float* bias_grads[Norms];
  float* weight_grads[Norms];

  __device__ void operator()(int c, const FloatSums<1 + Norms>& sums) const {
    for (int n = 0; n < Norms; ++n) {
      bias_grads[n][c] = sums.values[0];
      weight_grads[n][c] = sums.values[1 + n] * statistics[n][c].inverse_deviation;
    }
  }
};

template <int Norms>
using ResidualSums = GridSums<FloatSums<1 + Norms>, StoreSums<Norms>>;

template <int Norms>
struct BackwardPass {
  /// The second may be null.
  const BFloat16* dy[2];
  const uint8_t* signs;
  const BFloat16* x[Norms];
  int pixels;
  BFloat16* g;
  ResidualSums<Norms> sums;
};

template <int Norms>
__global__ void __launch_bounds__(block_threads, 2)
    backward_kernel(const __grid_constant__ BackwardPass<Norms> pass) {
  wait_for_operands();
  const int channels = pass.sums.channels;
  std::array<float, Norms> means[width];
  share_channel_values(means, channels, [&](int c) {
    std::array<float, Norms> found;
    for (int n = 0; n < Norms; ++n) found[n] = pass.sums.finish.statistics[n][c].mean;
    return found;
  });
  const int c = own_channel<width>();
  FloatSums<1 + Norms> sums[width] = {};
  for_own_items(c < channels ? runs_of(pass.pixels) : 0, Direction::backwards, [&](int item) {
    const PixelPlaces places = PixelPlaces::of_run(item, pass.pixels, channels, c);
    const auto dy = places.load<width>(pass.dy[0]);
    const auto more_dy = places.load<width>(pass.dy[1]);
    std::array<Values, pixels_in_run> x[Norms];
    uint32_t signs[pixels_in_run];
#pragma unroll
    for (int n = 0; n < Norms; ++n) x[n] = places.load<width>(pass.x[n]);
#pragma unroll
    for (int i = 0; i < pixels_in_run; ++i)
      signs[i] = places.exists[i] ? pass.signs[places.at[i] / width] : 0;
#pragma unroll
    for (int i = 0; i < pixels_in_run; ++i) {
      if (!places.exists[i]) break;
      Values::of([&](int k) {
        const float g = (dy[i][k] + more_dy[i][k]) * ((signs[i] & 1 << k) != 0 ? 1.0F : 0.0F);
        sums[k].values[0] += g;
        for (int n = 0; n < Norms; ++n) sums[k].values[1 + n] += g * (x[n][i][k] - means[k][n]);
        return g;
      }).store(pass.g + places.at[i]);
    }
  });
  pass.sums.add_block(sums);
}

template <int Norms>
Kernel make_backward(const KernelRequest& request) {
  constexpr size_t more_dy = 2 + 2 * Norms;
  const auto pixels = static_cast<int>(pixels_of(request.inputs[0]));
  const auto channels = static_cast<int>(request.inputs[0].dim(1));
  const Grid grid = ResidualSums<Norms>::grid_for(runs_of(pixels), channels, width);
  const auto run = [=](const ResidualGrad&, const Call& call) {
    BackwardPass<Norms> pass{{call.input<BFloat16>(0), call.optional_input<BFloat16>(more_dy)},
                             call.input<uint8_t>(1),
                             {},
                             pixels,
                             call.output<BFloat16>(),
                             {static_cast<FloatSums<1 + Norms>*>(call.workspace), channels}};
    for (int n = 0; n < Norms; ++n) {
      pass.x[n] = call.input<BFloat16>(2 + 2 * n);
      pass.sums.finish.statistics[n] = call.input<Statistics<float>>(3 + 2 * n);
      pass.sums.finish.bias_grads[n] = call.output<float>(1 + 2 * n);
      pass.sums.finish.weight_grads[n] = call.output<float>(2 + 2 * n);
    }
    launch_kernel(backward_kernel<Norms>, grid, call, pass);
    pass.sums.complete(call, grid);
  };
  Kernel kernel = make_kernel<ResidualGrad>(
      "fused", ResidualSums<Norms>::workspace_bytes(grid, channels), request, run);
  kernel.reusable = {0, more_dy};
  return kernel;
}

}  // namespace

void add_residual_kernels(KernelTable& table) {
  table.add_fast(ResidualForward::name, [](const KernelRequest& request) {
    const bool has_two = request.op.as<ResidualForward>()->normalizes_shortcut;
    return make_kernel<ResidualForward>("fused", 0, request,
                                        has_two ? run_forward<2> : run_forward<1>);
  });
  table.add_fast(ResidualGrad::name, [](const KernelRequest& request) {
    return request.op.as<ResidualGrad>()->normalizes_shortcut ? make_backward<2>(request)
                                                              : make_backward<1>(request);
  });
}

}  // namespace convoy::detail::cuda
