#include "cpu/memory_bound/chain.hpp"

namespace convoy::detail::cpu {
namespace {

/// Sums are kept for this many parts of the strips, whatever the number of threads.
constexpr int64_t sum_parts = 64;

/// One part's sums of the gradient and of its product with the centred input, at the places of the
/// blocks of channels. A few strips are summed in float, and those sums in double.
struct PartSums {
  int64_t places;
  double* totals;
  float* recent;

  PartSums(void* workspace, int64_t channels, int64_t part)
      : places(places_for(channels)),
        totals(reinterpret_cast<double*>(static_cast<std::byte*>(workspace) +
                                         Coefficients::bytes(channels) + part * bytes(channels))),
        recent(reinterpret_cast<float*>(totals + 2 * places)) {}

  static int64_t places_for(int64_t channels) {
    return ceil_div(channels, widest_lanes) * widest_lanes;
  }
  static int64_t bytes(int64_t channels) {
    return 2 * places_for(channels) * int64_t{sizeof(double) + sizeof(float)};
  }

  void clear() const {
    std::fill_n(totals, 2 * places, 0.0);
    std::fill_n(recent, 2 * places, 0.0F);
  }
  void settle() const {
    CONVOY_SIMD()
    for (int64_t k = 0; k < 2 * places; ++k) totals[k] += std::exchange(recent[k], 0.0F);
  }
};

template <class Activation, ChainResults Results, class L>
struct BackwardPass {
  using Floats = typename L::Floats;
  Strips strips;
  Coefficients coefficients;
  ChainGradOperands<float> operands;
  float* dx;
  PartSums sums;

  /// One block of channels of `count` neighbouring pixels, whose gradients `upstream(k)` gives.
  void visit(int64_t pixel, int64_t count, int64_t c, int64_t place, const auto& upstream) const {
    const auto map = coefficients.map<L>(c);
    Floats plain{};
    Floats centred{};
    for (int32_t k = 0; k < count; ++k) {
      const int64_t at = (pixel + k) * strips.x.c + c;
      const Floats x = operands.x ? L::load(operands.x + at) : Floats{};
      const Floats g = upstream(k) * Activation{}.derivative(map(x));
      plain += g;
      centred += g * (x - map.mean);
      if constexpr (Results != ChainResults::sums) {
        const bool corrects = Results == ChainResults::input_grad && operands.parameters.statistics;
        L::store(dx + at, corrects ? coefficients.correction<L>(c).input_grad(map, x, g) : g);
      }
    }
    const auto add = [](float* to, Floats values) { L::store(to, L::load(to) + values); };
    if constexpr (Results != ChainResults::input_grad) add(sums.recent + place, plain);
    if constexpr (Results == ChainResults::sums) add(sums.recent + sums.places + place, centred);
  }

  void map_run(int64_t strip) const {
    const Range pixels = strips.pixels_of_run(strip);
    for (int64_t pixel = pixels.begin; pixel < pixels.end; ++pixel) {
      const float* dy = operands.dy + pixel * strips.x.c;
      L::cover(strips.x.c, [&](int64_t c, int64_t place) {
        visit(pixel, 1, c, place, [&](int32_t) { return L::load(dy + c); });
      });
    }
  }

  /// The pixels of a row that tiles two wide cover. Gives their number.
  [[nodiscard]] int64_t unpool_pairs(int64_t row, int64_t at, int32_t first_slot) const {
    const int64_t pairs = std::min(strips.y.w, strips.x.w / 2);
    for (int64_t q = 0; q < pairs; ++q, at += strips.y.c) {
      L::cover(strips.x.c, [&](int64_t c, int64_t place) {
        const Floats dy = L::load(operands.dy + at + c);
        const auto chosen = L::load(operands.slots + at + c) - first_slot;
        visit(row * strips.x.w + 2 * q, 2, c, place,
              [&](int32_t k) { return chosen == k ? dy : Floats{}; });
      });
    }
    return 2 * pairs;
  }

  /// What no window reaches is visited too: it has a gradient through batch norm's statistics.
  void unpool_row(int64_t row) const {
    const int64_t sample = row / strips.x.h;
    const int64_t i = row % strips.x.h;
    const Pooling& pooling = strips.pooling;
    const Window& window = pooling.window;
    const Range rows = covering(pooling, 0, i, strips.y.h);
    int64_t j = 0;
    if (rows.end - rows.begin == 1 && pooling.size[1] == 2 && window.stride[1] == 2 &&
        window.padding[1] == 0) {
      j = unpool_pairs(row, strips.y.index(sample, 0, rows.begin, 0),
                       static_cast<int32_t>(slot_of(pooling, rows.begin, 0, i, 0)));
    }
    for (Range columns{0, 0}; j < strips.x.w; ++j) {
      while (window.source(1, columns.begin, pooling.size[1]) <= j) ++columns.begin;
      while (columns.end < strips.y.w && window.source(1, columns.end, 0) <= j) ++columns.end;
      unpool_pixel({sample, 0, i, j, row * strips.x.w + j}, rows, columns);
    }
  }

  void unpool_pixel(const Site& pixel, Range rows, Range columns) const {
    struct Source {
      int64_t at;
      int32_t slot;
    };
    // A window has no more slots than a byte can number, and so a pixel is in no more windows.
    std::array<Source, 256> sources;
    size_t count = 0;
    for (int64_t p = rows.begin; p < rows.end; ++p) {
      for (int64_t q = columns.begin; q < columns.end; ++q) {
        sources[count++] = {strips.y.index(pixel.n, 0, p, q),
                            static_cast<int32_t>(slot_of(strips.pooling, p, q, pixel.i, pixel.j))};
      }
    }
    L::cover(strips.x.c, [&](int64_t c, int64_t place) {
      Floats sum{};
      for (const auto [at, slot] : std::span(sources).first(count))
        sum += L::load(operands.slots + at + c) == slot ? L::load(operands.dy + at + c) : Floats{};
      visit(pixel.index, 1, c, place, [&](int32_t) { return sum; });
    });
  }

  void run_strips(int64_t begin, int64_t end) const {
    constexpr bool takes_sums = Results != ChainResults::input_grad;
    if (takes_sums) sums.clear();
    for (int64_t strip = begin; strip < end; ++strip) {
      strips.pools ? unpool_row(strip) : map_run(strip);
      if (takes_sums && (strip % 4 == 0 || strip + 1 == end)) sums.settle();
    }
  }
};

/// Adds up the parts' sums into the results from `first` on.
template <class L>
void store_sums(const Call& call, size_t first, int64_t parts,
                const Statistics<float>* statistics) {
  const int64_t channels = call.output_types[first].size();
  const PartSums all(call.workspace, channels, 0);
  for (int64_t part = 1; part < parts; ++part) {
    const double* totals = PartSums(call.workspace, channels, part).totals;
    for (int64_t k = 0; k < 2 * all.places; ++k) all.totals[k] += totals[k];
  }
  for (int64_t c = 0; c < channels; ++c) {
    const double* totals = all.totals + L::place_of(c, channels);
    call.output<float>(first)[c] = static_cast<float>(totals[0]);
    if (statistics) {
      call.output<float>(first + 1)[c] =
          static_cast<float>(totals[all.places] * statistics[c].inverse_deviation);
    }
  }
}

template <ChainResults Results>
void run_backward(const Chain& chain, const Call& call) {
  const Strips strips(chain, call.input_types[0]);
  const int64_t channels = strips.x.c;
  const ChainGradOperands<float> operands(chain, call);
  const Coefficients coefficients(operands.parameters, channels, call.workspace);
  const int64_t count = strips.count(strips.x);
  const int64_t parts = std::min(count, sum_parts);
  with_lanes(channels, [&]<class L>(L) {
    visit_activation(chain, [&]<class Activation>(Activation) {
      vectorized_for(parts, strips.x.size() / parts, [&](int64_t begin, int64_t end) {
        for (int64_t part = begin; part < end; ++part) {
          const BackwardPass<Activation, Results, L> kernel{
              strips,
              coefficients,
              operands,
              call.output<float>(),
              {call.workspace, channels, Results == ChainResults::input_grad ? 0 : part}};
          kernel.run_strips(part_begin(part, parts, count), part_begin(part + 1, parts, count));
        }
      });
    });
    if constexpr (Results != ChainResults::input_grad)
      store_sums<L>(call, Results == ChainResults::both ? 1 : 0, parts,
                    operands.parameters.statistics);
  });
}

void run_input_grad(const ChainInputGrad& chain, const Call& call) {
  if (chain.map == Chain::Map::bias) return run_backward<ChainResults::both>(chain, call);
  run_backward<ChainResults::input_grad>(chain, call);
}

int64_t workspace_for(const Chain& chain, const KernelRequest& request, bool takes_sums) {
  const Strips strips(chain, request.inputs[0]);
  const int64_t parts = takes_sums ? std::min(strips.count(strips.x), sum_parts) : 0;
  return Coefficients::bytes(strips.x.c) + parts * PartSums::bytes(strips.x.c);
}

}  // namespace

void add_chain_backward_kernels(KernelTable& table) {
  add_for_floats<ChainSums>(table, [](const Chain& chain, const KernelRequest& request) {
    return make_kernel<ChainSums>("fused", workspace_for(chain, request, true), request,
                                  run_backward<ChainResults::sums>);
  });
  add_for_floats<ChainInputGrad>(table, [](const Chain& chain, const KernelRequest& request) {
    Kernel kernel = make_kernel<ChainInputGrad>(
        "fused", workspace_for(chain, request, chain.map == Chain::Map::bias), request,
        run_input_grad);
    if (has_whole_blocks(chain) && !chain.pools()) kernel.reusable.push_back(0);
    if (has_whole_blocks(chain) && chain.rereads_input()) kernel.reusable.push_back(1);
    return kernel;
  });
}

}  // namespace convoy::detail::cpu
