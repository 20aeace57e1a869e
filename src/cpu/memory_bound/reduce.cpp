// Sums and maxima over axes that are neighbours in memory, and over the groups of channels.
#include "kernels/reduce.hpp"

#include "cpu/kernels.hpp"
#include "cpu/memory_bound/rows.hpp"
#include "cpu/threads.hpp"
#include "ops/channel.hpp"

namespace convoy::detail::cpu {
namespace {

/// A tensor as [outer, reduced, inner].
struct Folding {
  static constexpr int64_t most_columns = 256;
  int64_t outer, reduced, inner;

  [[nodiscard]] int64_t column_blocks() const { return ceil_div(inner, most_columns); }
  /// Few long sums are cut up, whatever the number of threads.
  [[nodiscard]] int64_t pieces() const {
    return std::max<int64_t>(std::min(64 / (outer * column_blocks()), reduced / 256), 1);
  }
};

std::optional<Folding> folding_of(const Reduction& op, const KernelRequest& request) {
  const auto [kept, reduced] = ReductionWalks(op, request.inputs[0], request.outputs[0]);
  if (reduced.rank != 1) return std::nullopt;
  // The result must be stored in the order of what is kept.
  for (int64_t axis = 0, dense = 1; axis < kept.rank; dense *= kept.extents[axis++]) {
    if (kept.strides[axis][1] != dense) return std::nullopt;
  }
  const int64_t inner = reduced.strides[0][0];
  return Folding{kept.size / inner, reduced.size, inner};
}

std::optional<Folding> folding_of(const ChannelCount&, const KernelRequest& request) {
  const int64_t count = request.outputs[0].dim(1);
  const int64_t channels = request.inputs[0].dim(1);
  if (channels % count != 0) return std::nullopt;
  return Folding{request.outputs[0].size() / count, channels / count, count};
}

/// Reduces `columns` of some rows that lie `step` apart, and calls `finish(column, total)`.
template <class Reducing, class Value>
void reduce_columns(const Value* x, int64_t rows, int64_t step, int64_t columns,
                    const auto& finish) {
  if (step == 1) return finish(0, reduce_row<Reducing>(rows, [&](int64_t k) { return x[k]; }));
  std::array<typename Reducing::Total, Folding::most_columns> totals;
  CONVOY_SIMD()
  for (int64_t c = 0; c < columns; ++c) totals[c] = x[c];
  for (int64_t row = 1; row < rows; ++row) {
    CONVOY_SIMD()
    for (int64_t c = 0; c < columns; ++c)
      totals[c] = Reducing::combine(totals[c], x[row * step + c]);
  }
  CONVOY_SIMD()
  for (int64_t c = 0; c < columns; ++c) finish(c, totals[c]);
}

/// Gives [outer, pieces, inner] to `finish(index, total)`.
template <class Reducing, class Value>
void fold(const Value* x, const Folding& shape, int64_t pieces, const auto& finish) {
  const int64_t blocks = shape.column_blocks();
  const int64_t tasks = shape.outer * pieces * blocks;
  const int64_t size = shape.outer * shape.reduced * shape.inner;
  vectorized_for(tasks, size / tasks, [&](int64_t begin, int64_t end) {
    const auto local = finish;
    for (int64_t task = begin; task < end; ++task) {
      const int64_t line = blocks == 1 ? task : task / blocks;
      const int64_t column = (task - line * blocks) * Folding::most_columns;
      const auto first_row = [&](int64_t i) {
        return pieces == 1 ? i * shape.reduced : i * shape.reduced / pieces;
      };
      const int64_t row = first_row(line);
      reduce_columns<Reducing>(
          x + row * shape.inner + column, first_row(line + 1) - row, shape.inner,
          std::min(Folding::most_columns, shape.inner - column),
          [&](int64_t c, auto total) { local(line * shape.inner + column + c, total); });
    }
  });
}

template <class Reducing>
void reduce_folded(const Folding& shape, double divisor, const Call& call) {
  using Total = typename Reducing::Total;
  const auto store = [y = call.output<float>(), divisor](int64_t i, Total total) {
    y[i] = static_cast<float>(total / static_cast<Total>(divisor));
  };
  const int64_t pieces = shape.pieces();
  if (pieces == 1) return fold<Reducing>(call.input<float>(0), shape, 1, store);
  auto* totals = static_cast<Total*>(call.workspace);
  fold<Reducing>(call.input<float>(0), shape, pieces,
                 [=](int64_t i, Total total) { totals[i] = total; });
  fold<Reducing>(totals, {shape.outer, pieces, shape.inner}, 1, store);
}

template <class Definition, class Reducing>
void add_reduction(KernelTable& table) {
  add_for_floats<Definition>(
      table, [](const Definition& op, const KernelRequest& request) -> std::optional<Kernel> {
        const std::optional<Folding> shape = folding_of(op, request);
        if (!shape) return std::nullopt;
        const double divisor = std::is_same_v<Definition, Mean> ? shape->reduced : 1;
        const int64_t totals =
            shape->pieces() == 1 ? 0 : shape->pieces() * request.outputs[0].size();
        return make_kernel<Definition>("vectorized", totals * int64_t{sizeof(double)}, request,
                                       [=](const Definition&, const Call& call) {
                                         reduce_folded<Reducing>(*shape, divisor, call);
                                       });
      });
}

/// The gradient of a sum over groups.
void tile(const TileChannels&, const Call& call) {
  const int64_t from = call.input_types[0].dim(1);
  const int64_t to = call.output_types[0].dim(1);
  vectorized_for(call.output_types[0].size() / to, to, [&](int64_t begin, int64_t end) {
    for (int64_t pixel = begin; pixel < end; ++pixel) {
      const float* x = call.input<float>(0) + pixel * from;
      float* y = call.output<float>() + pixel * to;
      for (int64_t first = 0; first < to; first += from) {
        const int64_t count = std::min(from, to - first);
        CONVOY_SIMD()
        for (int64_t c = 0; c < count; ++c) y[first + c] = x[c];
      }
    }
  });
}

}  // namespace

void add_reduce_kernels(KernelTable& table) {
  add_reduction<Sum, Summing<double>>(table);
  add_reduction<Mean, Summing<double>>(table);
  add_reduction<Max, Maximizing>(table);
  add_reduction<FoldChannels, Summing<double>>(table);
  add_reduction<Maxout, Maximizing>(table);
  add_vectorized<TileChannels>(table, tile);
}

}  // namespace convoy::detail::cpu
