// A thread owns a few channels of the result (threadIdx.x) in some pixels (threadIdx.y). It finds
// once where each comes from, and then has the loads of several pixels in flight together.
#include <numeric>

#include "cuda/launch.cuh"
#include "ops/indexing.hpp"

namespace convoy::detail::cuda {
namespace {

constexpr int pixels_in_flight = 8;

struct ChannelOrigin {
  int operand, place;
};

struct GatherOperands {
  const void* addresses[GatherChannels::most_operands];
  int pitches[GatherChannels::most_operands];
};

template <class T, int Width>
__global__ void __launch_bounds__(block_threads)
    gather_kernel(const __grid_constant__ GatherOperands operands, const ChannelOrigin* origins,
                  int64_t pixels, int channels, void* result) {
  struct alignas(sizeof(T) * Width) Run {
    T values[Width];
  };
  T* y = static_cast<T*>(result);
  const int channel = (blockIdx.y * blockDim.x + threadIdx.x) * Width;
  const T* from[Width];
  int pitches[Width];
#pragma unroll
  for (int k = 0; k < Width; ++k) {
    const auto [operand, place] = origins[min(channel + k, channels - 1)];
    from[k] = operand < 0 ? nullptr : static_cast<const T*>(operands.addresses[operand]) + place;
    pitches[k] = operands.pitches[max(operand, 0)];
  }
  wait_for_operands();
  if (channel >= channels) return;
  const int64_t first = int64_t{blockIdx.x} * blockDim.y * pixels_in_flight + threadIdx.y;
  Run runs[pixels_in_flight];
#pragma unroll
  for (int n = 0; n < pixels_in_flight * Width; ++n) {
    const int i = n / Width, k = n % Width;
    const int64_t pixel = first + i * blockDim.y;
    runs[i].values[k] = from[k] && pixel < pixels ? from[k][pixel * pitches[k]] : T{};
  }
#pragma unroll
  for (int i = 0; i < pixels_in_flight; ++i) {
    const int64_t pixel = first + i * blockDim.y;
    if (pixel < pixels) *reinterpret_cast<Run*>(y + pixel * channels + channel) = runs[i];
  }
}

using GatherKernel = void (*)(GatherOperands, const ChannelOrigin*, int64_t, int, void*);

/// The longest runs of channels, of up to 16 bytes, that all stay together and aligned.
int64_t common_run(const GatherChannels& gather, const Shape& pitches, int64_t element_bytes) {
  int64_t run = std::gcd(16 / element_bytes, std::ssize(gather.places));
  for (const int64_t pitch : pitches) run = std::gcd(run, pitch);
  for (int64_t c = 0; c < std::ssize(gather.places); ++c) {
    const bool is_zero = gather.operands[c] == GatherChannels::zero;
    const bool goes_on = c > 0 && gather.operands[c] == gather.operands[c - 1] &&
                         (is_zero || gather.places[c] == gather.places[c - 1] + 1);
    if (!goes_on) run = std::gcd(run, std::gcd(c, gather.places[c]));
  }
  return run;
}

Kernel make_gather(const GatherChannels& gather, const KernelRequest& request, Backend& backend) {
  const int64_t pixels = request.outputs[0].size() / std::ssize(gather.places);
  Shape pitches;
  for (const TensorType& operand : request.inputs) pitches.push_back(operand.size() / pixels);
  const int64_t element_bytes = bytes_of(request.outputs[0].dtype);
  const int64_t run = common_run(gather, pitches, element_bytes);
  std::vector<ChannelOrigin> origins;
  for (size_t c = 0; c < gather.places.size(); c += run)
    origins.push_back({int(gather.operands[c]), int(gather.places[c] / run)});
  const int64_t channels = std::ssize(origins);

  const int64_t bytes = run * element_bytes;
  const int64_t width = bytes == 2 ? std::gcd(channels, 4) : 1;
  const std::array<GatherKernel, 3> of_pairs{gather_kernel<uint16_t, 1>, gather_kernel<uint16_t, 2>,
                                             gather_kernel<uint16_t, 4>};
  const std::array<GatherKernel, 4> by_size{of_pairs[width / 2], gather_kernel<uint32_t, 1>,
                                            gather_kernel<uint2, 1>, gather_kernel<uint4, 1>};
  const GatherKernel kernel = by_size[std::countr_zero<uint64_t>(bytes / 2)];
  const int64_t tiles = ceil_div(channels / width, 64), lanes = ceil_div(channels / width, tiles);
  const int64_t rows = block_threads / lanes;
  const Grid grid{dim3(ceil_div(pixels, rows * pixels_in_flight), tiles), dim3(lanes, rows)};
  return {"tabled", 0, [=, table = uploaded(origins, backend)](const Launch& launch) {
            GatherOperands operands{};
            for (size_t i = 0; i < pitches.size(); ++i) {
              operands.addresses[i] = launch.inputs[i];
              operands.pitches[i] = static_cast<int>(pitches[i] / run);
            }
            launch_kernel(kernel, grid, launch, operands, static_cast<ChannelOrigin*>(table.get()),
                          pixels, channels, launch.outputs[0]);
          }};
}

/// Whether a concatenation or a slice along this axis is a gather of dense pictures' channels.
bool gathers_channels(const KernelRequest& request, int64_t axis) {
  const TensorType& y = request.outputs[0];
  const auto suits = [](const TensorType& type) {
    return type.is_native() && type.dim(1) <= GatherChannels::most_channels;
  };
  return y.rank() == 4 && forward_axis(axis, 4) == 1 &&
         (y.dtype == DType::f32 || y.dtype == DType::bf16) && suits(y) &&
         std::ranges::all_of(request.inputs, suits) &&
         request.inputs.size() <= GatherChannels::most_operands;
}

}  // namespace

void add_gather_channels_kernel(KernelTable& table, Backend& backend) {
  table.add_fast(GatherChannels::name, [&backend](const KernelRequest& request) {
    return make_gather(*request.op.as<GatherChannels>(), request, backend);
  });
  table.add_fast(Concat::name, [&backend](const KernelRequest& request) -> std::optional<Kernel> {
    if (!gathers_channels(request, request.op.as<Concat>()->axis)) return std::nullopt;
    GatherChannels gather;
    for (int64_t part = 0; part < std::ssize(request.inputs); ++part) {
      for (int64_t c = 0; c < request.inputs[part].dim(1); ++c) gather.add(part, c);
    }
    return make_gather(gather, request, backend);
  });
  table.add_fast(Slice::name, [&backend](const KernelRequest& request) -> std::optional<Kernel> {
    const Slicing range = request.op.as<Slice>()->within(request.inputs[0]);
    if (!gathers_channels(request, range.axis)) return std::nullopt;
    GatherChannels gather;
    for (int64_t c = range.begin; c < range.end; c += range.step) gather.add(0, c);
    return make_gather(gather, request, backend);
  });
}

}  // namespace convoy::detail::cuda
