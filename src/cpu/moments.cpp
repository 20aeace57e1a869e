// Batch norm's moments in one pass. A thread owns whole parts.
#include <algorithm>

#include "cpu/kernels.hpp"
#include "cpu/lanes.hpp"
#include "cpu/threads.hpp"
#include "ops/batch_norm.hpp"

namespace convoy::detail::cpu {
namespace {

/// Adds a run of pixels to the moments of a block of channels.
template <class L>
void add_run(const float* x, int64_t pixels, int64_t channels, ChannelBlock block,
             Moments* moments) {
  const auto pivot = L::load(x + block.first);
  typename L::Floats sums{};
  typename L::Floats squares{};
  for (int64_t pixel = 0; pixel < pixels; ++pixel) {
    const auto offset = L::load(x + pixel * channels + block.first) - pivot;
    sums += offset;
    squares += offset * offset;
  }
  for (int k = block.repeated; k < L::width; ++k) {
    Moments& total = moments[block.first + k];
    total = total + Moments::around(pivot[k], static_cast<double>(pixels), sums[k], squares[k]);
  }
}

void run_moments(const ChannelMoments&, const Call& call) {
  // Short enough to sum in float, and to stay in cache from one block of channels to the next.
  constexpr int64_t run = 320;
  const int64_t pixels = pixels_of(call.input_types[0]);
  const int64_t parts = call.output_types[0].dim(0);
  const int64_t channels = call.output_types[0].dim(1);
  vectorized_for(parts, pixels * channels / parts, [&](int64_t begin, int64_t end) {
    for (int64_t part = begin; part < end; ++part) {
      Moments* moments = call.output<Moments>() + part * channels;
      std::fill_n(moments, channels, Moments{});
      const int64_t last = part_begin(part + 1, parts, pixels);
      for (int64_t pixel = part_begin(part, parts, pixels); pixel < last; pixel += run) {
        for_channel_blocks(channels, [&]<class L>(L, ChannelBlock block) {
          add_run<L>(call.input<float>(0) + pixel * channels, std::min(run, last - pixel), channels,
                     block, moments);
        });
      }
    }
  });
}

}  // namespace

void add_moments_kernel(KernelTable& table) {
  table.add_fast(ChannelMoments::name, [](const KernelRequest& request) -> std::optional<Kernel> {
    if (request.inputs[0].dtype != DType::f32) return std::nullopt;
    return make_kernel<ChannelMoments>("fused", 0, request, run_moments);
  });
}

}  // namespace convoy::detail::cpu
