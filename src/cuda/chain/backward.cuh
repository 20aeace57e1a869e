// The backward passes of a channel chain. A thread owns a pack of channels in some pixels of x.
#pragma once

#include "cuda/chain/upstream.cuh"

namespace convoy::detail::cuda {

/// From the sums of g and of g * (x - mean). Results that are not wanted are null.
struct StoreChainSums {
  const Statistics<float>* statistics = nullptr;
  float* bias_grad = nullptr;
  float* weight_grad = nullptr;

  __device__ void operator()(int c, const FloatSums<2>& sums) const {
    bias_grad[c] = sums.values[0];
    if (weight_grad) weight_grad[c] = sums.values[1] * statistics[c].inverse_deviation;
  }
};

using ChainGridSums = GridSums<FloatSums<2>, StoreChainSums>;

template <class Form>
struct BackwardPass {
  UpstreamSource<typename Form::T> upstream;
  const typename Form::T* x;
  ChainParameters parameters;
  typename Form::Activation activation;
  typename Form::T* dx;
  ChainGridSums sums;
};

struct ChannelCoefficients {
  ChannelMap<float> map;
  ChannelCorrection<float> correction;
};

/// Here `input_grad` is that of a batch norm, and `both` serves every chain without one.
template <class Form, ChainResults Results>
__global__ void __launch_bounds__(block_threads, 2)
    backward_kernel(const __grid_constant__ BackwardPass<Form> pass) {
  wait_for_operands();
  using T = typename Form::T;
  constexpr int width = Form::width;
  const int channels = pass.upstream.shape.channels;
  ChannelCoefficients own[width];
  share_channel_values(own, channels, [&](int c) {
    return ChannelCoefficients{pass.parameters.map(c), pass.parameters.correction(c)};
  });
  const int c = own_channel<width>();
  FloatSums<2> sums[width] = {};
  const auto direction = Results == ChainResults::sums ? Direction::backwards : Direction::forwards;
  for_own_items(c < channels ? pass.upstream.items : 0, direction, [&](int item) {
    const Upstream<T, width, Form::window> upstream(pass.upstream, item, c);
    const auto x = upstream.places.template load<width>(pass.x);
#pragma unroll
    for (int i = 0; i < pixels_in_run; ++i) {
      if (!upstream.places.exists[i]) continue;
      float g[width] = {};
      upstream.gradient(i, g);
#pragma unroll
      for (int k = 0; k < width; ++k) {
        const ChannelMap<float>& map = own[k].map;
        g[k] *= pass.activation.derivative(Results == ChainResults::both ? x[i][k] + map.shift
                                                                         : map(x[i][k]));
        sums[k].values[0] += g[k];
        if (Results == ChainResults::sums) sums[k].values[1] += g[k] * (x[i][k] - map.mean);
        if (Results == ChainResults::input_grad)
          g[k] = own[k].correction.input_grad(map, x[i][k], g[k]);
      }
      if (Results == ChainResults::sums) continue;
      Pack<T, width>::of([&](int k) { return g[k]; }).store(pass.dx + upstream.places.at[i]);
    }
  });
  if (Results != ChainResults::input_grad && pass.sums.finish.bias_grad) pass.sums.add_block(sums);
}

template <class Definition, class Form, ChainResults Results>
Kernel make_backward_kernel(const KernelRequest& request) {
  using T = typename Form::T;
  const Chain& chain = *request.op.as<Definition>();
  const ChainShape shape(chain);
  const bool has_sums = Results == ChainResults::sums || chain.map == Chain::Map::bias;
  const int items = UpstreamSource<T>::items_of(shape, Form::window);
  const Grid grid = has_sums ? ChainGridSums::grid_for(items, shape.channels, Form::width)
                             : channel_tiles(items, shape.channels, Form::width, many_waves);
  const auto run = [=](const Chain& chain, const Call& call) {
    const ChainGradOperands<T> operands(chain, call);
    StoreChainSums store{operands.parameters.statistics};
    if (has_sums) store.bias_grad = call.output<float>(Results == ChainResults::sums ? 0 : 1);
    if (has_sums && store.statistics) store.weight_grad = call.output<float>(1);
    const BackwardPass<Form> pass{
        {operands, shape, Form::window},
        operands.x,
        operands.parameters,
        typename Form::Activation(chain),
        call.output<T>(),
        {static_cast<FloatSums<2>*>(call.workspace), shape.channels, store}};
    launch_kernel(backward_kernel<Form, Results>, grid, call, pass);
    if (has_sums) pass.sums.complete(call, grid);
  };
  return make_kernel<Definition>(
      "fused", has_sums ? ChainGridSums::workspace_bytes(grid, shape.channels) : 0, request, run);
}

}  // namespace convoy::detail::cuda
