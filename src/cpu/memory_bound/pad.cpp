// Padding and its gradient, which copy the inside of each row at once.
#include "cpu/kernels.hpp"
#include "cpu/threads.hpp"
#include "ops/spatial.hpp"

namespace convoy::detail::cpu {
namespace {

bool only_grows(const PadRule& op) {
  return std::min({op.before[0], op.before[1], op.after[0], op.after[1]}) >= 0;
}

void pad_row(const PadRule& op, const float* from, const Extents& x, const Extents& y, float* to) {
  const auto margin = [&](int64_t begin, int64_t end) {
    for (int64_t j = begin; j < end; ++j) {
      const int64_t source = op.source(1, j, x.w);
      source < 0 ? std::fill_n(to + j * x.c, x.c, 0.0F)
                 : std::copy_n(from + source * x.c, x.c, to + j * x.c);
    }
  };
  margin(0, op.before[1]);
  std::copy_n(from, x.w * x.c, to + op.before[1] * x.c);
  margin(op.before[1] + x.w, y.w);
}

void pad(const Pad& op, const Call& call) {
  const auto x = call.input_planes<float>(0);
  const auto y = call.output_planes<float>();
  parallel_for(y.n * y.h, y.w * y.c, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      float* to = y.data + row * y.w * y.c;
      if (const int64_t i = op.source(0, row % y.h, x.h); i < 0) {
        std::fill_n(to, y.w * y.c, 0.0F);
      } else {
        pad_row(op, x.data + x.index(row / y.h, 0, i, 0), x, y, to);
      }
    }
  });
}

void strip_zeros(const PadGrad& op, const Call& call) {
  const auto dy = call.input_planes<float>(0);
  const auto dx = call.output_planes<float>();
  parallel_for(dx.n * dx.h, dx.w * dx.c, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      std::copy_n(dy.data + dy.index(row / dx.h, 0, row % dx.h + op.before[0], op.before[1]),
                  dx.w * dx.c, dx.data + row * dx.w * dx.c);
    }
  });
}

}  // namespace

void add_pad_kernels(KernelTable& table) {
  add_vectorized<Pad>(table, pad,
                      [](const Pad& op, const KernelRequest&) { return only_grows(op); });
  add_vectorized<PadGrad>(table, strip_zeros, [](const PadGrad& op, const KernelRequest&) {
    return only_grows(op) && op.border == Border::zeros;
  });
}

}  // namespace convoy::detail::cpu
