// Pixel shuffle by 2 in PyTorch's order, which interleaves the channels of four pixels. A thread
// owns a run of channels in those four, and sorts them in its registers.
#include "cuda/divisor.hpp"
#include "cuda/launch.cuh"
#include "cuda/pack.cuh"
#include "ops/spatial.hpp"

namespace convoy::detail::cuda {
namespace {

constexpr int side = 2;
constexpr int area = side * side;

/// Of the tensor with the larger pictures and the fewer channels.
struct WideShape {
  int runs, channels;
  Divisor runs_in_pixel, blocks_in_row;
};

template <class T, int Width, bool Widens>
__global__ void shuffle_kernel(const T* from, const WideShape shape, T* to) {
  wait_for_operands();
  const int run = thread_in_grid();
  if (run >= shape.runs) return;
  const Divisor::Result in_block = shape.runs_in_pixel.divide(run);
  const Divisor::Result in_row = shape.blocks_in_row.divide(in_block.quotient);
  const auto in_wide = [&](int pixel) {
    const int64_t row = int64_t{in_row.quotient} * side + pixel / side;
    const int64_t place =
        (row * shape.blocks_in_row.value + in_row.remainder) * side + pixel % side;
    return place * shape.channels + in_block.remainder * Width;
  };
  const int64_t in_deep = int64_t{run} * area * Width;

  if constexpr (Widens) {
    const auto deep = Pack<T, area * Width>::load(from + in_deep);
#pragma unroll
    for (int pixel = 0; pixel < area; ++pixel)
      Pack<T, Width>::of([&](int k) { return deep[k * area + pixel]; }).store(to + in_wide(pixel));
  } else {
    Pack<T, Width> wide[area];
#pragma unroll
    for (int pixel = 0; pixel < area; ++pixel)
      wide[pixel] = Pack<T, Width>::load(from + in_wide(pixel));
    Pack<T, area * Width>::of([&](int k) { return wide[k % area][k / area]; }).store(to + in_deep);
  }
}

template <class Definition, class T, int Width>
void run(const Definition&, const Call& call) {
  constexpr bool widens = std::is_same_v<Definition, PixelShuffle>;
  const Extents wide = Call::extents_of(widens ? call.output_types[0] : call.input_types[0]);
  const WideShape shape{static_cast<int>(wide.size() / (area * Width)), static_cast<int>(wide.c),
                        Divisor(wide.c / Width), Divisor(wide.w / side)};
  launch_kernel(shuffle_kernel<T, Width, widens>, grid_over(shape.runs), call, call.input<T>(0),
                shape, call.output<T>());
}

template <class Definition>
std::optional<Kernel> make(const KernelRequest& request) {
  const Shuffling& op = *request.op.as<Definition>();
  const TensorType& x = request.inputs[0];
  std::optional<Kernel> kernel;
  if (op.order != ChannelOrder::crd || op.factor != Size2{side, side} || x.size() >= Divisor::limit)
    return kernel;
  const int64_t channels = std::min(x.dim(1), request.outputs[0].dim(1));
  visit_pack(x.dtype, channels, [&]<class T, int Width>(std::type_identity<T>, Constant<Width>) {
    // Stores leave the cache at once, so those to the deep tensor are kept whole and adjacent.
    constexpr int width =
        std::is_same_v<Definition, PixelShuffle> ? Width : std::max(Width / area, 1);
    kernel = make_kernel<Definition>("packed", 0, request, run<Definition, T, width>);
  });
  return kernel;
}

}  // namespace

void add_shuffle_kernels(KernelTable& table) {
  table.add_fast(PixelShuffle::name, make<PixelShuffle>);
  table.add_fast(PixelUnshuffle::name, make<PixelUnshuffle>);
}

}  // namespace convoy::detail::cuda
