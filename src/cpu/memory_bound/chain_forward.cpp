#include "cpu/memory_bound/chain.hpp"

namespace convoy::detail::cpu {
namespace {

template <class Activation, class L>
struct Forward {
  Strips strips;
  Coefficients coefficients;
  const float* x;
  const float* residual;
  float* y;
  uint8_t* slots;

  void map_run(int64_t strip) const {
    const Range pixels = strips.pixels_of_run(strip);
    for (int64_t pixel = pixels.begin; pixel < pixels.end; ++pixel) {
      L::cover(strips.x.c, [&](int64_t c, int64_t) {
        const int64_t at = pixel * strips.x.c + c;
        const auto mapped = coefficients.map<L>(c)(L::load(x + at));
        L::store(y + at, Activation{}.value(residual ? mapped + L::load(residual + at) : mapped));
      });
    }
  }

  /// Side is that of a window which lies wholly inside the picture, or else 0.
  template <int Side>
  void pool_window(const float* corner, int64_t rows, int64_t columns, int32_t first_slot,
                   int64_t at) const {
    const int64_t channels = strips.x.c;
    const auto slots_in_row = static_cast<int32_t>(Side > 0 ? Side : strips.pooling.size[1]);
    L::cover(channels, [&](int64_t c, int64_t) {
      const auto map = coefficients.map<L>(c);
      auto best = typename L::Floats{} - std::numeric_limits<float>::infinity();
      auto best_slot = typename L::Integers{} + first_slot;
      for (int32_t u = 0; u < (Side > 0 ? Side : rows); ++u) {
        for (int32_t v = 0; v < (Side > 0 ? Side : columns); ++v) {
          const auto value =
              Activation{}.value(map(L::load(corner + (u * strips.x.w + v) * channels + c)));
          const auto wins = beats(value, best);
          best_slot =
              wins ? typename L::Integers{} + (first_slot + u * slots_in_row + v) : best_slot;
          best = wins ? value : best;
        }
      }
      L::store(y + at + c, best);
      if (slots) L::store(slots + at + c, best_slot);
    });
  }

  void pool_row(int64_t strip) const {
    const auto [sample, p] = std::div(strip, strips.y.h);
    const Pooling& pooling = strips.pooling;
    const Range rows = covered(pooling, 0, p, strips.x.h);
    for (int64_t q = 0; q < strips.y.w; ++q) {
      const Range columns = covered(pooling, 1, q, strips.x.w);
      const float* corner = x + strips.x.index(sample, 0, rows.begin, columns.begin);
      const Size2 size{rows.end - rows.begin, columns.end - columns.begin};
      const int64_t at = (strip * strips.y.w + q) * strips.y.c;
      if (size[0] == 2 && size[1] == 2 && pooling.size[0] == 2 && pooling.size[1] == 2) {
        pool_window<2>(corner, 2, 2, 0, at);
      } else {
        const auto first_slot =
            static_cast<int32_t>(slot_of(pooling, p, q, rows.begin, columns.begin));
        pool_window<0>(corner, size[0], size[1], first_slot, at);
      }
    }
  }
};

void run_forward(const ChainForward& chain, const Call& call) {
  const Strips strips(chain, call.output_types[0]);
  const Coefficients coefficients(ChainParameters::from(chain, call, chain.first_parameter()),
                                  strips.x.c, call.workspace);
  const int64_t count = strips.count(strips.y);
  visit_activation(chain, [&]<class Activation>(Activation) {
    with_lanes(strips.x.c, [&]<class L>(L) {
      vectorized_for(count, strips.x.size() / count, [&](int64_t begin, int64_t end) {
        const Forward<Activation, L> kernel{strips,
                                            coefficients,
                                            call.input<float>(0),
                                            chain.adds_residual ? call.input<float>(1) : nullptr,
                                            call.output<float>(),
                                            chain.keeps_slots ? call.output<uint8_t>(1) : nullptr};
        for (int64_t strip = begin; strip < end; ++strip)
          strips.pools ? kernel.pool_row(strip) : kernel.map_run(strip);
      });
    });
  });
}

}  // namespace

void add_chain_forward_kernel(KernelTable& table) {
  add_for_floats<ChainForward>(table, [](const ChainForward& chain, const KernelRequest& request) {
    Kernel kernel = make_kernel<ChainForward>("fused", Coefficients::bytes(chain_extents(chain).c),
                                              request, run_forward);
    if (has_whole_blocks(chain) && !chain.pools()) kernel.reusable = {0};
    return kernel;
  });
}

}  // namespace convoy::detail::cpu
