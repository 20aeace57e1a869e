// The gradient of large depthwise filters. A task copies one sample's planes of a few channels,
// with their padding, and then holds a row of taps in registers while it passes over them.
#include "cpu/products/methods.hpp"
#include "cpu/threads.hpp"

namespace convoy::detail::cpu {
namespace {

constexpr int64_t block_channels = 8;
using ChannelBlock [[gnu::vector_size(block_channels * sizeof(float)), gnu::aligned(4)]] = float;

struct alignas(sizeof(ChannelBlock)) BlockPixel {
  ChannelBlock values;
};

/// Into a plane whose rows are `width` long, from the place `corner` on.
void copy_block(const float* from, const Extents& sizes, int64_t width, BlockPixel* corner) {
  for (int64_t i = 0; i < sizes.h; ++i) {
    for (int64_t j = 0; j < sizes.w; ++j, from += sizes.c)
      memcpy(&corner[i * width + j], from, sizeof(BlockPixel));
  }
}

/// Gives [taps, block_channels].
template <int Side>
void sum_taps(const ConvSizes& conv, const BlockPixel* x, int64_t width, const BlockPixel* dy,
              float* taps) {
  const auto [down, across] = conv.window.stride;
  for (int64_t u = 0; u < conv.size[0]; ++u) {
    std::array<BlockPixel, Side> sums{};
    for (int64_t i = 0; i < conv.y.h; ++i) {
      const BlockPixel* window = x + (i * down + u) * width;
      for (int64_t j = 0; j < conv.y.w; ++j, window += across) {
        const ChannelBlock upstream = dy[i * conv.y.w + j].values;
        CONVOY_UNROLL
        for (int v = 0; v < Side; ++v) sums[v].values += upstream * window[v].values;
      }
    }
    memcpy(taps + u * Side * block_channels, &sums, sizeof(sums));
  }
}

template <int Side>
void run_depthwise_weight_grad(const ConvSizes& conv, const Launch& launch) {
  const int64_t blocks = conv.x.c / block_channels, in_block = conv.taps() * block_channels;
  const int64_t top = conv.window.padding[0], left = conv.window.padding[1],
                width = conv.x.w + 2 * left;
  auto* partials = static_cast<float*>(launch.workspace);
  vectorized_for(conv.x.n * blocks, conv.y.h * conv.y.w * in_block,
                 [&](int64_t begin, int64_t end) {
                   std::vector<BlockPixel> x((conv.x.h + 2 * top) * width), dy(conv.y.h * conv.y.w);
                   for (int64_t task = begin; task < end; ++task) {
                     const auto planes = [&](size_t operand, const Extents& sizes) {
                       return static_cast<const float*>(launch.inputs[operand]) +
                              sizes.index(task / blocks, task % blocks * block_channels, 0, 0);
                     };
                     copy_block(planes(0, conv.y), conv.y, conv.y.w, dy.data());
                     copy_block(planes(1, conv.x), conv.x, width, &x[top * width + left]);
                     sum_taps<Side>(conv, x.data(), width, dy.data(), partials + task * in_block);
                   }
                 });
  auto* dw = static_cast<float*>(launch.outputs[0]);
  parallel_for(blocks, conv.x.n * in_block, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin * in_block; i < end * in_block; ++i) {
      double sum = 0;
      for (int64_t n = 0; n < conv.x.n; ++n) sum += partials[n * blocks * in_block + i];
      const int64_t channel = i / in_block * block_channels + i % block_channels;
      dw[channel * conv.taps() + i % in_block / block_channels] = static_cast<float>(sum);
    }
  });
}

}  // namespace

std::optional<Kernel> depthwise_weight_grad(const KernelRequest& request) {
  const ConvSizes conv(request);
  const int64_t side = conv.size[1];
  if (conv.pass != ConvProblem::Pass::weight_grad || conv.channels != 1 || conv.filters != 1 ||
      conv.groups % block_channels != 0 || conv.window.dilation != Size2{1, 1} ||
      (side != 5 && side != 7))
    return std::nullopt;
  return Kernel{"depthwise", conv.x.n * request.outputs[0].bytes(),
                std::bind_front(
                    side == 5 ? run_depthwise_weight_grad<5> : run_depthwise_weight_grad<7>, conv)};
}

}  // namespace convoy::detail::cpu
