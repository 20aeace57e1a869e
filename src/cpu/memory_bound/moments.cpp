// Batch norm's moments in one pass. A thread owns whole parts.
#include <algorithm>

#include "cpu/kernels.hpp"
#include "cpu/memory_bound/lanes.hpp"
#include "cpu/threads.hpp"
#include "ops/batch_norm.hpp"

namespace convoy::detail::cpu {
namespace {

constexpr int64_t most_channels = 512;

/// Adds a run of pixels to the moments of `count` of their channels.
template <class L>
void add_run(const float* x, int64_t pixels, int64_t pixel_step, int64_t count, Moments* moments) {
  std::array<typename L::Floats, most_channels / widest_lanes> sums;
  std::array<typename L::Floats, most_channels / widest_lanes> squares;
  L::cover(count, [&](int64_t, int64_t place) {
    sums[place / L::width] = squares[place / L::width] = typename L::Floats{};
  });
  for (int64_t pixel = 1; pixel < pixels; ++pixel) {
    L::cover(count, [&](int64_t c, size_t place) {
      const auto offset = L::load(x + pixel * pixel_step + c) - L::load(x + c);
      sums[place / L::width] += offset;
      squares[place / L::width] += offset * offset;
    });
  }
  for (int64_t c = 0; c < count; ++c) {
    const int64_t block = L::place_of(c, count) / L::width;
    const int64_t lane = L::place_of(c, count) % L::width;
    moments[c] = moments[c] + Moments::around(x[c], static_cast<double>(pixels), sums[block][lane],
                                              squares[block][lane]);
  }
}

void run_moments(const ChannelMoments&, const Call& call) {
  // Short enough to sum in float.
  constexpr int64_t run = 320;
  const int64_t pixels = pixels_of(call.input_types[0]);
  const int64_t parts = call.output_types[0].dim(0);
  const int64_t channels = call.output_types[0].dim(1);
  const int64_t pitch = call.input_types[0].pitch();
  vectorized_for(parts, pixels * channels / parts, [&](int64_t begin, int64_t end) {
    for (int64_t part = begin; part < end; ++part) {
      Moments* moments = call.output<Moments>() + part * channels;
      std::fill_n(moments, channels, Moments{});
      const int64_t last = part_begin(part + 1, parts, pixels);
      for (int64_t pixel = part_begin(part, parts, pixels); pixel < last; pixel += run) {
        for (int64_t c = 0; c < channels; c += most_channels) {
          const int64_t count = std::min(most_channels, channels - c);
          with_lanes(count, [&]<class L>(L) {
            add_run<L>(call.input<float>(0) + pixel * pitch + c, std::min(run, last - pixel), pitch,
                       count, moments + c);
          });
        }
      }
    }
  });
}

}  // namespace

void add_moments_kernel(KernelTable& table) { add_vectorized<ChannelMoments>(table, run_moments); }

}  // namespace convoy::detail::cpu
