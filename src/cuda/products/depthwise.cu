// Convolution with a filter for each channel, for the shapes that sliding_form.hpp leaves. A thread
// owns a pack of channels in some runs of pixels, as in chain/channel_tiles.cuh, and the cache
// serves it the pixels that windows share.
#include "cuda/chain/channel_tiles.cuh"
#include "cuda/products/conv_tiling.hpp"
#include "cuda/products/suppliers.hpp"

namespace convoy::detail::cuda {
namespace {

constexpr int most_taps = 49;
/// A block of the weights' gradient takes this many taps (blockIdx.z).
constexpr int taps_at_once = 3;

/// Along one axis, tap t of place p reads (p * factor + t * step + offset) / divisor, if that is
/// whole.
struct Reading {
  int factor, step, offset;
  Divisor divisor;
  int extent;

  /// Negative where there is nothing.
  [[nodiscard]] __device__ int source(int place, int tap) const {
    const int scaled = place * factor + tap * step + offset;
    const auto [found, rest] = divisor.divide(max(scaled, 0));
    return scaled >= 0 && rest == 0 && found < extent ? found : -1;
  }
};

struct DepthwiseShape {
  int channels, taps, pixels;
  PixelGrid grid;
  Divisor taps_across;
  Reading rows, columns;

  /// The input's gradient goes through the pixels of x, and the other two through those of y.
  explicit DepthwiseShape(const ConvProblem& conv)
      : channels(conv.groups), taps(conv.w.dim(2) * conv.w.dim(3)), taps_across(conv.w.dim(3)) {
    const bool reads_dy = conv.pass == ConvProblem::Pass::input_grad;
    const TensorType& visited = reads_dy ? conv.x : conv.y;
    pixels = visited.size() / channels;
    grid = {visited.dim(2), visited.dim(3)};
    const auto reading = [&](int axis) {
      const int stride = conv.window.stride[axis];
      const int dilation = conv.window.dilation[axis];
      const int padding = conv.window.padding[axis];
      const int extent = (reads_dy ? conv.y : conv.x).dim(2 + axis);
      return reads_dy ? Reading{1, -dilation, padding, Divisor(stride), extent}
                      : Reading{stride, dilation, -padding, Divisor(1), extent};
    };
    rows = reading(0);
    columns = reading(1);
  }
};

/// The windows of a run of pixels.
template <class T, int Width, int Run = pixels_in_run>
class Windows {
 public:
  __device__ Windows(const DepthwiseShape& shape, const T* source, int item, int c)
      : shape_(shape), source_(source + c) {
#pragma unroll
    for (int i = 0; i < Run; ++i)
      places_[i] = shape.grid.place(min(item * Run + i, shape.pixels - 1));
  }

  /// Zeros in the padding.
  [[nodiscard]] __device__ std::array<Pack<T, Width>, Run> load(int tap) const {
    const Divisor::Result at = shape_.taps_across.divide(tap);
    std::array<Pack<T, Width>, Run> packs;
#pragma unroll
    for (int i = 0; i < Run; ++i) {
      const int row = shape_.rows.source(places_[i].i, at.quotient);
      const int column = shape_.columns.source(places_[i].j, at.remainder);
      const int pixel = (places_[i].n * shape_.rows.extent + row) * shape_.columns.extent + column;
      packs[i] =
          Pack<T, Width>::load_or_zeros(source_ + pixel * shape_.channels, (row | column) >= 0);
    }
    return packs;
  }

 private:
  const DepthwiseShape& shape_;
  const T* source_;
  PixelGrid::Place places_[Run];
};

template <class T, int Width, int Run>
__global__ void __launch_bounds__(block_threads, 2)
    slide_kernel(const __grid_constant__ DepthwiseShape shape, const T* source, const T* w,
                 T* target) {
  wait_for_operands();
  __shared__ Pack<float, Width> filters[most_taps][most_packs];
  const int c = own_channel<Width>();
  for (int tap = threadIdx.y; tap < shape.taps && c < shape.channels; tap += blockDim.y)
    filters[tap][threadIdx.x] =
        Pack<float, Width>::of([&](int k) { return w[(c + k) * shape.taps + tap]; });
  __syncthreads();
  for_own_items(
      c < shape.channels ? ceil_div(shape.pixels, Run) : 0, Direction::forwards, [&](int item) {
        const Windows<T, Width, Run> windows(shape, source, item, c);
        float sums[Run][Width] = {};
#pragma unroll(Run == 1 ? 13 : 3)
        for (int tap = 0; tap < shape.taps; ++tap) {
          const auto values = windows.load(tap);
          const Pack<float, Width> weights = filters[tap][threadIdx.x];
#pragma unroll
          for (int i = 0; i < Run * Width; ++i)
            sums[i / Width][i % Width] += values[i / Width][i % Width] * weights[i % Width];
        }
#pragma unroll
        for (int i = 0; i < Run; ++i) {
          if (item * Run + i < shape.pixels)
            Pack<T, Width>::of([&](int k) {
              return sums[i][k];
            }).store(target + (item * Run + i) * shape.channels + c);
        }
      });
}

using TapSums = FloatSums<taps_at_once>;

template <class T, int Width>
__global__ void __launch_bounds__(block_threads, 2)
    filter_grad_kernel(const __grid_constant__ DepthwiseShape shape, const T* dy, const T* x,
                       TapSums* partials) {
  wait_for_operands();
  const int c = own_channel<Width>();
  TapSums sums[Width] = {};
  for_own_items(c < shape.channels ? runs_of(shape.pixels) : 0, Direction::forwards, [&](int item) {
    const Windows<T, Width> windows(shape, x, item, c);
    const auto upstream =
        PixelPlaces::of_run(item, shape.pixels, shape.channels, c).template load<Width>(dy);
#pragma unroll
    for (int t = 0; t < taps_at_once; ++t) {
      const auto values = windows.load(blockIdx.z * taps_at_once + t);
#pragma unroll
      for (int i = 0; i < pixels_in_run * Width; ++i)
        sums[i % Width].values[t] += values[i / Width][i % Width] * upstream[i / Width][i % Width];
    }
  });
  sum_over_pixels(sums, shape.channels, [&](int channel, const TapSums& sum) {
    partials[(blockIdx.x * gridDim.z + blockIdx.z) * shape.channels + channel] = sum;
  });
}

template <class T>
struct StoreFilterGrad {
  int channels, taps;
  T* dw;

  __device__ void operator()(int index, const TapSums& sums) const {
    const int first = index / channels * taps_at_once;
#pragma unroll
    for (int t = 0; t < taps_at_once; ++t) {
      if (first + t < taps) dw[index % channels * taps + first + t] = T(sums.values[t]);
    }
  }
};

template <class T, int Width>
Kernel make_depthwise(const KernelRequest& request, const ConvProblem& conv) {
  const DepthwiseShape shape(conv);
  const char* name = "own, depthwise";
  if (conv.pass != ConvProblem::Pass::weight_grad) {
    // With few pixels, latency bounds it. Each then gets a thread, with more taps in flight.
    const bool are_few =
        int64_t{shape.pixels} * shape.channels / Width <= 2 * blocks_in_wave * block_threads;
    const Grid grid =
        channel_tiles(are_few ? shape.pixels : runs_of(shape.pixels), shape.channels, Width, 2);
    const auto kernel = are_few ? slide_kernel<T, Width, 1> : slide_kernel<T, Width, pixels_in_run>;
    return make_kernel<Product>(name, 0, request, [=](const Product&, const Call& call) {
      launch_kernel(kernel, grid, call, shape, call.input<T>(0), call.input<T>(1),
                    call.output<T>());
    });
  }
  Grid grid = channel_tiles(runs_of(shape.pixels), shape.channels, Width);
  grid.blocks.z = ceil_div(shape.taps, taps_at_once);
  grid.blocks.x =
      std::min(grid.blocks.x, std::max(blocks_in_wave / (grid.blocks.y * grid.blocks.z), 1U));
  const int entries = grid.blocks.z * shape.channels;
  return make_kernel<Product>(
      name, grid.blocks.x * entries * sizeof(TapSums), request,
      [=](const Product&, const Call& call) {
        auto* partials = static_cast<TapSums*>(call.workspace);
        launch_kernel(filter_grad_kernel<T, Width>, grid, call, shape, call.input<T>(0),
                      call.input<T>(1), partials);
        sum_columns(call, partials, grid.blocks.x, entries,
                    StoreFilterGrad<T>{shape.channels, shape.taps, call.output<T>()});
      });
}

}  // namespace

bool suits_depthwise(const ConvProblem& conv) {
  return conv.groups > 1 && conv.x.dim(1) == conv.groups && conv.y.dim(1) == conv.groups &&
         conv.w.dim(2) * conv.w.dim(3) <= most_taps && fits_31_bits(conv);
}

Candidates own_depthwise(const KernelRequest& request) {
  const ConvProblem conv = convolution_of(request);
  std::optional<Kernel> kernel;
  visit_pack(conv.x.dtype, conv.groups,
             [&]<class T, int Width>(std::type_identity<T>, Constant<Width>) {
               kernel = make_depthwise<T, Width>(request, conv);
             });
  return {1, [kernel](int) { return kernel; }, own_version};
}

}  // namespace convoy::detail::cuda
