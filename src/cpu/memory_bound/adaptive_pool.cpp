// Adaptive max pooling. A thread owns some channels of a sample.
#include "cpu/kernels.hpp"
#include "cpu/threads.hpp"
#include "ops/pooling.hpp"

namespace convoy::detail::cpu {
namespace {

constexpr int64_t channels_each = 64;

void for_channels_of_samples(const Extents& x, const auto& body) {
  const int64_t blocks = ceil_div(x.c, channels_each);
  vectorized_for(x.n * blocks, x.h * x.w * channels_each, [&](int64_t begin, int64_t end) {
    for (int64_t task = begin; task < end; ++task) {
      const int64_t c = task % blocks * channels_each;
      body(task / blocks, c, std::min(channels_each, x.c - c));
    }
  });
}

/// `x` is at the plane's first pixel.
void pool_cell(const float* x, const Extents& extents, Range rows, Range columns, int64_t count,
               float* y, int64_t* indices) {
  std::array<float, channels_each> best;
  std::array<int32_t, channels_each> found;
  best.fill(-std::numeric_limits<float>::infinity());
  found.fill(static_cast<int32_t>(rows.begin * extents.w + columns.begin));
  for (int64_t i = rows.begin; i < rows.end; ++i) {
    for (int64_t pixel = i * extents.w + columns.begin; pixel < i * extents.w + columns.end;
         ++pixel) {
      const float* values = x + pixel * extents.c;
      const auto here = static_cast<int32_t>(pixel);
      CONVOY_SIMD()
      for (int64_t c = 0; c < count; ++c) {
        const int32_t wins = -beats(values[c], best[c]);
        found[c] = (here & wins) | (found[c] & ~wins);
        best[c] = bits_as<float>((bits_as<int32_t>(values[c]) & wins) |
                                 (bits_as<int32_t>(best[c]) & ~wins));
      }
    }
  }
  std::copy_n(best.begin(), count, y);
  std::copy_n(found.begin(), count, indices);
}

void pool(const AdaptiveMaxPool&, const Call& call) {
  const auto x = call.input_planes<float>(0);
  const auto y = call.output_planes<float>();
  for_channels_of_samples(x, [&](int64_t sample, int64_t c, int64_t count) {
    for (int64_t p = 0; p < y.h; ++p) {
      for (int64_t q = 0; q < y.w; ++q) {
        const int64_t at = y.index(sample, c, p, q);
        pool_cell(x.data + x.index(sample, c, 0, 0), x, adaptive_range(p, y.h, x.h),
                  adaptive_range(q, y.w, x.w), count, y.data + at, call.output<int64_t>(1) + at);
      }
    }
  });
}

void unpool(const AdaptiveMaxPoolGrad&, const Call& call) {
  const auto dy = call.input_planes<float>(0);
  const auto* indices = call.input<int64_t>(1);
  const auto dx = call.output_planes<float>();
  parallel_for(dx.size(), 1, [&](int64_t begin, int64_t end) {
    std::fill(dx.data + begin, dx.data + end, 0.0F);
  });
  for_channels_of_samples(dy, [&](int64_t sample, int64_t first, int64_t count) {
    for (int64_t cell = 0; cell < dy.h * dy.w; ++cell) {
      for (int64_t c = first; c < first + count; ++c) {
        const int64_t at = dy.index(sample, c, 0, cell);
        dx.data[dx.index(sample, c, 0, indices[at])] += dy.data[at];
      }
    }
  });
}

}  // namespace

void add_adaptive_pool_kernels(KernelTable& table) {
  add_vectorized<AdaptiveMaxPool>(table, pool, [](const auto&, const KernelRequest& request) {
    return request.inputs[0].dim(2) * request.inputs[0].dim(3) <=
           std::numeric_limits<int32_t>::max();
  });
  add_vectorized<AdaptiveMaxPoolGrad>(table, unpool);
}

}  // namespace convoy::detail::cpu
