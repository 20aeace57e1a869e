// The passes of group norm, along rows of pixels in the order of memory.
#include "ops/group_norm.hpp"

#include <numeric>

#include "cpu/kernels.hpp"
#include "cpu/memory_bound/lanes.hpp"
#include "cpu/threads.hpp"
#include "ops/batch_norm_formulas.hpp"

namespace convoy::detail::cpu {
namespace {

/// Calls `body(lanes, index, plane, channel)` once for each block of channels of each pixel.
void for_each_block(const Extents& x, const auto& body) {
  with_lanes(std::gcd(x.c, widest_lanes), [&](auto lanes) {
    vectorized_for(x.n * x.h, x.w * x.c, [&](int64_t begin, int64_t end) {
      const auto local = body;
      for (int64_t row = begin; row < end; ++row) {
        const int64_t plane = row / x.h * x.c;
        for (int64_t pixel = row * x.w; pixel < (row + 1) * x.w; ++pixel) {
          for (int64_t c = 0; c < x.c; c += lanes.width)
            local(lanes, pixel * x.c + c, plane + c, c);
        }
      }
    });
  });
}

template <size_t Count>
std::array<const float*, Count> operands_of(const Call& call) {
  std::array<const float*, Count> operands{};
  for (size_t i = 0; i < Count; ++i) operands[i] = call.input<float>(i);
  return operands;
}

void normalize_groups(const GroupNormApply&, const Call& call) {
  const auto y = call.output_planes<float>();
  for_each_block(
      y, [in = operands_of<5>(call), y]<class L>(L, int64_t i, int64_t plane, int64_t c) {
        const auto [x, means, inverse_deviations, weights, biases] = in;
        const ChannelMap<typename L::Floats> map{
            L::load(means + plane), L::load(inverse_deviations + plane) * L::load(weights + c),
            L::load(biases + c)};
        L::store(y.data + i, map(L::load(x + i)));
      });
}

void differentiate_groups(const GroupNormInputGrad&, const Call& call) {
  const auto dx = call.output_planes<float>();
  for_each_block(
      dx, [in = operands_of<6>(call), dx]<class L>(L, int64_t i, int64_t plane, int64_t) {
        const auto [x, dy, means, gains, tilts, offsets] = in;
        const auto centred = L::load(x + i) - L::load(means + plane);
        L::store(dx.data + i, L::load(dy + i) * L::load(gains + plane) -
                                  centred * L::load(tilts + plane) - L::load(offsets + plane));
      });
}

/// A thread owns some columns of a sample.
void sum_columns(const CentredColumnSums& op, const Call& call) {
  const auto x = call.input_planes<float>(0);
  const int64_t columns = ceil_div(2048, x.c);
  const int64_t bands = ceil_div(x.w, columns);
  with_lanes(std::gcd(x.c, widest_lanes), [&]<class L>(L) {
    vectorized_for(x.n * bands, x.h * columns * x.c, [&](int64_t begin, int64_t end) {
      for (int64_t task = begin; task < end; ++task) {
        const int64_t sample = task / bands;
        const int64_t left = task % bands * columns;
        const int64_t length = std::min(columns, x.w - left) * x.c;
        const float* centres = call.input<float>(2) + sample * x.c;
        float* sums = call.output<float>() + (sample * x.w + left) * x.c;
        std::fill_n(sums, length, 0.0F);
        for (int64_t i = 0; i < x.h; ++i) {
          const float* row = x.data + x.index(sample, 0, i, left);
          const float* other = call.input<float>(1) + (row - x.data);
          for (int64_t k = 0, c = 0; k < length; k += L::width) {
            const auto centred = L::load(row + k) - L::load(centres + c);
            L::store(sums + k,
                     L::load(sums + k) + centred * (op.squares ? centred : L::load(other + k)));
            c = c + L::width == x.c ? 0 : c + L::width;
          }
        }
      }
    });
  });
}

}  // namespace

void add_group_norm_kernels(KernelTable& table) {
  add_vectorized<CentredColumnSums>(table, sum_columns);
  add_vectorized<GroupNormApply>(table, normalize_groups);
  add_vectorized<GroupNormInputGrad>(table, differentiate_groups);
}

}  // namespace convoy::detail::cpu
