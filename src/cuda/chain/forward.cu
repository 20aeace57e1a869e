// The forward pass of a channel chain. A thread owns a pack of channels in some pixels of y.
#include "cuda/chain/forms.cuh"

namespace convoy::detail::cuda {
namespace {

template <class Form>
struct Forward {
  using T = typename Form::T;
  const T* x;
  const T* residual;
  ChainParameters parameters;
  typename Form::Activation activation;
  ChainShape shape;
  PixelGrid y_grid;
  T* y;
  uint8_t* slots;
};

template <class Form, bool AddsResidual>
__global__ void __launch_bounds__(block_threads)
    map_kernel(const __grid_constant__ Forward<Form> pass) {
  wait_for_operands();
  constexpr int width = Form::width;
  const int channels = pass.shape.channels;
  ChannelMap<float> maps[width];
  share_channel_values(maps, channels, [&](int c) { return pass.parameters.map(c); });
  const int c = own_channel<width>();
  if (c >= channels) return;
  const int pixels = pass.shape.x_pixels();
  for_own_items(runs_of(pixels), Direction::forwards, [&](int item) {
    const PixelPlaces places = PixelPlaces::of_run(item, pixels, channels, c);
    const auto x = places.load<width>(pass.x);
    const auto residual = places.load<width>(AddsResidual ? pass.residual : nullptr);
#pragma unroll
    for (int i = 0; i < pixels_in_run; ++i) {
      if (!places.exists[i]) break;
      Pack<typename Form::T, width>::of([&](int k) {
        const float mapped = maps[k](x[i][k]);
        return pass.activation.value(AddsResidual ? mapped + residual[i][k] : mapped);
      }).store(pass.y + places.at[i]);
    }
  });
}

/// The largest values of a window so far, and their slots. Pairs of bfloat16 stay pairs.
template <class T, int Width>
class Maxima {
 public:
  using Values = Pack<T, Width>;

  __device__ Maxima(const Values& first, uint32_t slot) : best_(first) {
#pragma unroll
    for (uint32_t& own : slots_) own = slot * each_half;
  }

  __device__ void offer(const Values& values, uint32_t slot) {
#pragma unroll
    for (int k = 0; k < words; ++k) {
      if constexpr (Values::has_pairs) {
        const uint32_t wins = pair_beats(values.words[k], best_.words[k]);
        best_.words[k] = (values.words[k] & wins) | (best_.words[k] & ~wins);
        slots_[k] = (slot * each_half & wins) | (slots_[k] & ~wins);
      } else if (beats(values[k], best_[k])) {
        best_.words[k] = values.words[k];
        slots_[k] = slot;
      }
    }
  }

  __device__ void store(T* y, uint8_t* slots, int64_t at) const {
    best_.store(y + at);
    if (!slots) return;
    Pack<uint8_t, Width>::of([&](int k) {
      return static_cast<uint8_t>(slots_[k / Values::in_word] >> 16 * (k % Values::in_word));
    }).store(slots + at);
  }

 private:
  static constexpr int words = Width / Values::in_word;
  static constexpr uint32_t each_half = 0x00010001;
  Values best_;
  uint32_t slots_[words];
};

/// A tap in the padding repeats the nearest pixel, with that pixel's slot, and so changes nothing.
template <class Form, bool IsBare>
__global__ void __launch_bounds__(block_threads)
    pool_kernel(const __grid_constant__ Forward<Form> pass) {
  wait_for_operands();
  constexpr int width = Form::width;
  using Values = Pack<typename Form::T, width>;
  const ChainShape& shape = pass.shape;
  ChannelMap<float> maps[width];
  if (!IsBare)
    share_channel_values(maps, shape.channels, [&](int c) { return pass.parameters.map(c); });
  const int c = own_channel<width>();
  if (c >= shape.channels) return;
  const int height = Form::window == any_window ? shape.rows.size : Form::window;
  const int breadth = Form::window == any_window ? shape.columns.size : Form::window;

  for_own_items(shape.y_pixels(), Direction::forwards, [&](int pixel) {
    const PixelGrid::Place place = pass.y_grid.place(pixel);
    const int top = place.i * shape.rows.stride.value - shape.rows.padding;
    const int left = place.j * shape.columns.stride.value - shape.columns.padding;
    const auto row = [&](int u) { return min(max(top + u, 0), shape.rows.sources - 1); };
    const auto column = [&](int v) { return min(max(left + v, 0), shape.columns.sources - 1); };
    const auto slot = [&](int u, int v) { return (row(u) - top) * breadth + column(v) - left; };
    const auto values = [&](int u, int v) {
      const auto x = Values::load(pass.x + shape.in_x(place.n, row(u), column(v), c));
      if (IsBare) return x;
      return Values::of([&](int k) { return pass.activation.value(maps[k](x[k])); });
    };
    Maxima<typename Form::T, width> maxima(values(0, 0), slot(0, 0));
    constexpr int unrolled = Form::window == any_window ? 1 : Form::window;
#pragma unroll unrolled
    for (int u = 0; u < height; ++u) {
#pragma unroll unrolled
      for (int v = 0; v < breadth; ++v) {
        if (u + v > 0) maxima.offer(values(u, v), slot(u, v));
      }
    }
    maxima.store(pass.y, pass.slots, int64_t{pixel} * shape.channels + c);
  });
}

template <class Form>
void run_forward(const ChainForward& chain, const Call& call) {
  using T = typename Form::T;
  const ChainShape shape(chain);
  const Forward<Form> pass{call.input<T>(0),
                           chain.adds_residual ? call.input<T>(1) : nullptr,
                           ChainParameters::from(chain, call, chain.first_parameter()),
                           typename Form::Activation(chain),
                           shape,
                           {shape.rows.places, shape.columns.places},
                           call.output<T>(),
                           chain.keeps_slots ? call.output<uint8_t>(1) : nullptr};
  if constexpr (Form::window == no_window) {
    launch_kernel(chain.adds_residual ? map_kernel<Form, true> : map_kernel<Form, false>,
                  channel_tiles(runs_of(shape.x_pixels()), shape.channels, Form::width, many_waves),
                  call, pass);
  } else {
    constexpr bool may_be_bare = std::is_base_of_v<Identity, typename Form::Activation>;
    launch_kernel(
        chain.map == Chain::Map::none ? pool_kernel<Form, may_be_bare> : pool_kernel<Form, false>,
        channel_tiles(shape.y_pixels(), shape.channels, Form::width, many_waves), call, pass);
  }
}

}  // namespace

void add_chain_forward_kernel(KernelTable& table) {
  table.add_fast(ChainForward::name, [](const KernelRequest& request) {
    const ChainForward& chain = *request.op.as<ChainForward>();
    std::optional<Kernel> kernel;
    visit_form(chain, request.inputs[0].dtype, [&]<class Form>(Form) {
      kernel = make_kernel<ChainForward>("fused", 0, request, run_forward<Form>);
      if (!chain.pools()) kernel->reusable.push_back(0);
      if (chain.adds_residual) kernel->reusable.push_back(1);
    });
    return kernel;
  });
}

}  // namespace convoy::detail::cuda
