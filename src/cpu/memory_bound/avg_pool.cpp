// The gradient of average pooling, with the windows of a pixel worked out once for all channels.
#include <numeric>

#include "cpu/kernels.hpp"
#include "cpu/memory_bound/lanes.hpp"
#include "cpu/threads.hpp"
#include "kernels/pooling.hpp"

namespace convoy::detail::cpu {
namespace {

template <class L>
void spread_row(const AvgPoolGrad& op, const Planes<const float>& dy, const Planes<float>& dx,
                int64_t sample, int64_t i) {
  float* row = dx.data + dx.index(sample, 0, i, 0);
  std::fill_n(row, dx.w * dx.c, 0.0F);
  const Range rows = covering(op, 0, i, dy.h);
  for (int64_t p = rows.begin; p < rows.end; ++p) {
    for (int64_t q = 0; q < dy.w; ++q) {
      const float share = 1.0F / static_cast<float>(averaged_count(op, op.count_padding, dx, p, q));
      const float* from = dy.data + dy.index(sample, 0, p, q);
      const Range columns = covered(op, 1, q, dx.w);
      for (int64_t c = 0; c < dx.c; c += L::width) {
        const auto part = share * L::load(from + c);
        for (int64_t j = columns.begin; j < columns.end; ++j)
          L::store(row + j * dx.c + c, L::load(row + j * dx.c + c) + part);
      }
    }
  }
}

void spread(const AvgPoolGrad& op, const Call& call) {
  const auto dy = call.input_planes<float>(0);
  const auto dx = call.output_planes<float>();
  with_lanes(std::gcd(dx.c, widest_lanes), [&]<class L>(L) {
    vectorized_for(dx.n * dx.h, dx.w * dx.c, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) spread_row<L>(op, dy, dx, row / dx.h, row % dx.h);
    });
  });
}

}  // namespace

void add_avg_pool_kernel(KernelTable& table) { add_vectorized<AvgPoolGrad>(table, spread); }

}  // namespace convoy::detail::cpu
