// Resizing and its gradient along one axis: each line of the result is a weighted sum of lines.
#include "ops/resample.hpp"
#include "cpu/kernels.hpp"
#include "cpu/memory_bound/lanes.hpp"
#include "cpu/threads.hpp"
#include "kernels/resample_taps.hpp"

namespace convoy::detail::cpu {
namespace {

/// Lines that are shorter than a vector, such as the pixels of a photograph.
void mix_lines(Lanes<1>, const float* x, std::span<const Tap> taps, int64_t length, float* y) {
  const int64_t middle = length / 2, last = length - 1;
  float first_sum = 0, middle_sum = 0, last_sum = 0;
  for (const Tap tap : taps) {
    const float* line = x + tap.source * length;
    first_sum += tap.weight * line[0];
    middle_sum += tap.weight * line[middle];
    last_sum += tap.weight * line[last];
  }
  y[0] = first_sum;
  y[middle] = middle_sum;
  y[last] = last_sum;
}

template <class L>
void mix_lines(L, const float* x, std::span<const Tap> taps, int64_t length, float* y) {
  // The processor fetches no more lines than this ahead at once.
  constexpr size_t at_a_time = 8;
  if (taps.size() <= at_a_time || length % L::width != 0) {
    L::cover(length, [&](int64_t k, int64_t) {
      typename L::Floats sum{};
      for (const Tap tap : taps) sum += tap.weight * L::load(x + tap.source * length + k);
      L::store(y + k, sum);
    });
    return;
  }
  std::fill_n(y, length, 0.0F);
  for (const Tap tap : taps) {
    L::cover(length, [&](int64_t k, int64_t) {
      L::store(y + k, L::load(y + k) + tap.weight * L::load(x + tap.source * length + k));
    });
  }
}

void resample(const TapLists& lists, int64_t axis, const Call& call) {
  const auto x = call.input_planes<float>(0);
  const auto y = call.output_planes<float>();
  const int64_t length = axis == 0 ? y.w * y.c : y.c;
  const int64_t read = axis == 0 ? x.h : x.w;
  const int64_t written = axis == 0 ? y.h : y.w;
  const int64_t cost = length * ceil_div(std::ssize(lists.taps), written);
  with_lanes(length, [&]<class L>(L) {
    vectorized_for(y.size() / length, cost, [&](int64_t begin, int64_t end) {
      const float* from = x.data + begin / written * read * length;
      for (int64_t line = begin, place = begin % written; line < end; ++line) {
        mix_lines(L{}, from, lists.of(place), length, y.data + line * length);
        if (++place < written) continue;
        place = 0;
        from += read * length;
      }
    });
  });
}

std::optional<Kernel> make_resampling(const Resampling& op, const KernelRequest& request) {
  std::optional<TapLists> lists = TapLists::of(request);
  if (!lists) return std::nullopt;
  return Kernel{"tabled", 0,
                [request, axis = op.axis, lists = *std::move(lists)](const Launch& launch) {
                  resample(lists, axis, {launch, request.inputs, request.outputs});
                }};
}

}  // namespace

void add_resample_kernels(KernelTable& table) {
  add_for_floats<Resample>(table, make_resampling);
  add_for_floats<ResampleGrad>(table, make_resampling);
}

}  // namespace convoy::detail::cpu
