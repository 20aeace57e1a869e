// Fused channel chains. A thread owns whole strips of x, and goes along each strip once for every
// block of channels, with that block's coefficients and sums in registers.
#include "kernels/chain.hpp"

#include <algorithm>

#include "cpu/kernels.hpp"
#include "cpu/lanes.hpp"
#include "cpu/threads.hpp"
#include "ops/pooling.hpp"

namespace convoy::detail::cpu {
namespace {

/// Sums are kept for this many parts of the strips, whatever the number of threads.
constexpr int64_t sum_parts = 64;

/// With pooling, a strip is a row of a picture. Without, it is any run of pixels.
struct Strips {
  static constexpr int64_t run = 32;
  Extents x;
  Extents y;
  Size2 tile;
  bool pools;

  explicit Strips(const Chain& chain)
      : x(chain_extents(chain)),
        y{x.n, x.c, x.h / chain.pooling.size[0], x.w / chain.pooling.size[1]},
        tile(chain.pooling.size),
        pools(chain.pools()) {}

  [[nodiscard]] int64_t count(const Extents& of) const {
    return pools ? of.n * of.h : ceil_div(of.n * of.h * of.w, run);
  }
  [[nodiscard]] int64_t run_length(int64_t strip) const {
    return std::min(run, x.n * x.h * x.w - strip * run);
  }
};

/// Every channel's coefficients, one array of each, in the kernel's workspace.
struct Coefficients {
  static constexpr int64_t arrays = 5;
  float *mean, *scale, *shift, *offset, *tilt;

  Coefficients(const ChainParameters& parameters, int64_t channels, void* workspace)
      : mean(static_cast<float*>(workspace)),
        scale(mean + channels),
        shift(scale + channels),
        offset(shift + channels),
        tilt(offset + channels) {
    for (int64_t c = 0; c < channels; ++c) {
      const ChannelMap<float> map = parameters.map(c);
      const ChannelCorrection<float> correction = parameters.correction(c);
      mean[c] = map.mean;
      scale[c] = map.scale;
      shift[c] = map.shift;
      offset[c] = correction.offset;
      tilt[c] = correction.tilt;
    }
  }

  static int64_t bytes(int64_t channels) {
    return ceil_div(arrays * channels, 2) * int64_t{sizeof(double)};
  }
  template <class L>
  [[nodiscard]] ChannelMap<typename L::Floats> map(int64_t c) const {
    return {L::load(mean + c), L::load(scale + c), L::load(shift + c)};
  }
  template <class L>
  [[nodiscard]] ChannelCorrection<typename L::Floats> correction(int64_t c) const {
    return {L::load(offset + c), L::load(tilt + c)};
  }
};

template <class Activation>
struct Forward {
  Strips strips;
  Coefficients coefficients;
  const float* x;
  const float* residual;
  float* y;
  uint8_t* slots;

  template <class L>
  void map_run(int64_t strip, int64_t c) const {
    const auto map = coefficients.map<L>(c);
    for (int64_t pixel = 0; pixel < strips.run_length(strip); ++pixel) {
      const int64_t at = (strip * Strips::run + pixel) * strips.x.c + c;
      const auto mapped = map(L::load(x + at));
      L::store(y + at, Activation{}.value(residual ? mapped + L::load(residual + at) : mapped));
    }
  }

  template <class L>
  void pool_row(int64_t strip, int64_t c) const {
    const auto map = coefficients.map<L>(c);
    const auto [tile_height, tile_width] = strips.tile;
    const float* corner =
        x + strips.x.index(strip / strips.y.h, c, strip % strips.y.h * tile_height, 0);
    for (int64_t q = 0; q < strips.y.w; ++q, corner += tile_width * strips.x.c) {
      auto best = typename L::Floats{} - std::numeric_limits<float>::infinity();
      typename L::Integers best_slot{};
      typename L::Integers slot{};
      for (int64_t u = 0; u < tile_height; ++u) {
        for (int64_t v = 0; v < tile_width; ++v, slot += 1) {
          const auto value =
              Activation{}.value(map(L::load(corner + (u * strips.x.w + v) * strips.x.c)));
          const auto wins = beats(value, best);
          best_slot = wins ? slot : best_slot;
          best = wins ? value : best;
        }
      }
      const int64_t at = (strip * strips.y.w + q) * strips.y.c + c;
      L::store(y + at, best);
      if (slots) L::store(slots + at, best_slot);
    }
  }
};

void run_forward(const ChainForward& chain, const Call& call) {
  const Strips strips(chain);
  const Coefficients coefficients(ChainParameters::from(chain, call, chain.first_parameter()),
                                  strips.x.c, call.workspace);
  const int64_t count = strips.count(strips.y);
  visit_activation(chain, [&]<class Activation>(Activation) {
    vectorized_for(count, strips.x.size() / count, [&](int64_t begin, int64_t end) {
      const Forward<Activation> kernel{strips,
                                       coefficients,
                                       call.input<float>(0),
                                       chain.adds_residual ? call.input<float>(1) : nullptr,
                                       call.output<float>(),
                                       chain.keeps_slots ? call.output<uint8_t>(1) : nullptr};
      for (int64_t strip = begin; strip < end; ++strip) {
        for_channel_blocks(strips.x.c, [&]<class L>(L, ChannelBlock block) {
          if (strips.pools) return kernel.template pool_row<L>(strip, block.first);
          kernel.template map_run<L>(strip, block.first);
        });
      }
    });
  });
}

template <class Activation, ChainResults Results>
struct BackwardPass {
  Strips strips;
  Coefficients coefficients;
  ChainGradOperands<float> operands;
  float* dx;

  /// One strip of one block of channels. `sums` has the channels' plain sums, then centred ones.
  template <class L>
  void run_strip(int64_t strip, ChannelBlock block, double* sums) const {
    using Floats = typename L::Floats;
    const int64_t c = block.first;
    const auto map = coefficients.map<L>(c);
    const auto correction = coefficients.correction<L>(c);
    const bool corrects = Results == ChainResults::input_grad && operands.parameters.statistics;
    Floats plain{};
    Floats centred{};
    const auto visit = [&](int64_t pixel, Floats upstream) {
      const int64_t at = pixel * strips.x.c + c;
      const Floats x = operands.x ? L::load(operands.x + at) : Floats{};
      const Floats g = upstream * Activation{}.slope(map(x));
      plain += g;
      centred += g * (x - map.mean);
      if constexpr (Results != ChainResults::sums) {
        L::store(dx + at, corrects ? correction.input_grad(map, x, g) : g);
      }
    };
    if (strips.pools) {
      unpool_row<L>(strip, c, visit);
    } else {
      for (int64_t i = 0; i < strips.run_length(strip); ++i) {
        const int64_t pixel = strip * Strips::run + i;
        visit(pixel, L::load(operands.dy + pixel * strips.x.c + c));
      }
    }
    for (int k = block.repeated; k < L::width && Results != ChainResults::input_grad; ++k) {
      sums[c + k] += plain[k];
      if (Results == ChainResults::sums) sums[strips.x.c + c + k] += centred[k];
    }
  }

  /// Visits each pixel of a row of x with the gradient that the pooling passes to it.
  template <class L, class Visit>
  void unpool_row(int64_t row, int64_t c, const Visit& visit) const {
    const typename L::Floats none{};
    const auto [tile_height, tile_width] = strips.tile;
    const int64_t i = row % strips.x.h;
    const int64_t p = i / tile_height;
    const auto first_slot =
        typename L::Integers{} + static_cast<int32_t>(i % tile_height * tile_width);
    int64_t pixel = row * strips.x.w;
    int64_t at = strips.y.index(row / strips.x.h, c, p, 0);
    for (int64_t q = 0; q < strips.y.w && p < strips.y.h; ++q, at += strips.y.c) {
      const auto dy = L::load(operands.dy + at);
      auto distance = L::load(operands.slots + at) - first_slot;
      for (int64_t v = 0; v < tile_width; ++v, distance -= 1)
        visit(pixel++, distance == 0 ? dy : none);
    }
    // What no tile reaches still has a gradient, through batch norm's statistics.
    while (pixel < (row + 1) * strips.x.w) visit(pixel++, none);
  }
};

/// Adds up the parts' sums into the results from `first` on.
void store_sums(const Call& call, size_t first, const double* sums, int64_t parts,
                const Statistics<float>* statistics) {
  const int64_t channels = call.output_types[first].size();
  for (int64_t c = 0; c < channels; ++c) {
    double plain = 0;
    double centred = 0;
    for (int64_t part = 0; part < parts; ++part) {
      plain += sums[2 * part * channels + c];
      centred += sums[(2 * part + 1) * channels + c];
    }
    call.output<float>(first)[c] = static_cast<float>(plain);
    if (statistics) {
      call.output<float>(first + 1)[c] =
          static_cast<float>(centred * statistics[c].inverse_deviation);
    }
  }
}

template <ChainResults Results>
void run_backward(const Chain& chain, const Call& call) {
  const Strips strips(chain);
  const int64_t channels = strips.x.c;
  const ChainGradOperands<float> operands(chain, call);
  const Coefficients coefficients(operands.parameters, channels, call.workspace);
  double* sums = static_cast<double*>(call.workspace) + Coefficients::bytes(channels) / 8;
  const int64_t count = strips.count(strips.x);
  const int64_t parts = std::min(count, sum_parts);
  visit_activation(chain, [&]<class Activation>(Activation) {
    vectorized_for(parts, strips.x.size() / parts, [&](int64_t begin, int64_t end) {
      const BackwardPass<Activation, Results> kernel{strips, coefficients, operands,
                                                     call.output<float>()};
      for (int64_t part = begin; part < end; ++part) {
        double* part_sums = sums + 2 * part * channels;
        std::fill_n(part_sums, 2 * channels, 0.0);
        const int64_t last = part_begin(part + 1, parts, count);
        for (int64_t strip = part_begin(part, parts, count); strip < last; ++strip) {
          for_channel_blocks(channels, [&]<class L>(L, ChannelBlock block) {
            kernel.template run_strip<L>(strip, block, part_sums);
          });
        }
      }
    });
  });
  if constexpr (Results != ChainResults::input_grad) {
    store_sums(call, Results == ChainResults::both ? 1 : 0, sums, parts,
               operands.parameters.statistics);
  }
}

void run_input_grad(const ChainInputGrad& chain, const Call& call) {
  if (chain.map == Chain::Map::bias) return run_backward<ChainResults::both>(chain, call);
  run_backward<ChainResults::input_grad>(chain, call);
}

template <class Definition, class Run>
void add_kernel(KernelTable& table, Run run) {
  table.add_fast(Definition::name, [run](const KernelRequest& request) -> std::optional<Kernel> {
    if (request.inputs[0].dtype != DType::f32) return std::nullopt;
    const int64_t channels = chain_extents(*request.op.as<Definition>()).c;
    const int64_t sums_bytes = 2 * sum_parts * channels * int64_t{sizeof(double)};
    return make_kernel<Definition>("fused", Coefficients::bytes(channels) + sums_bytes, request,
                                   run);
  });
}

}  // namespace

void add_chain_kernels(KernelTable& table) {
  add_kernel<ChainForward>(table, run_forward);
  add_kernel<ChainSums>(table, run_backward<ChainResults::sums>);
  add_kernel<ChainInputGrad>(table, run_input_grad);
}

}  // namespace convoy::detail::cpu
