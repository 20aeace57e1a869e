// Plans the kernels of cuda/products/compiled/grouped.hpp.
#include "cuda/products/compiled/grouped.hpp"

#include "base/errors.hpp"
#include "cuda/products/compiled/compiled.hpp"

namespace convoy::detail::cuda {
namespace {

/// The filters have to fit a thread's registers.
bool has_narrow_groups(const Gather& gather) {
  const auto width = static_cast<int>(gather.sources.value);
  return gather.groups > 1 && gather.targets == width && width >= 2 && 32 % width == 0 &&
         gather.source_channels() % 8 == 0 && gather.taps <= 9;
}

/// Gives nothing if two such tiles do not fit in shared memory.
std::optional<GroupedWork> cut_into_tiles(const Gather& gather, int tile_rows, bool holds_dy) {
  constexpr int64_t cell = GroupedWork::cell_bytes;
  const int64_t pixels = int64_t{tile_rows} * gather.grid.width.value;
  if (pixels * cell > GroupedWork::most_shared_bytes) return std::nullopt;
  GroupedWork work{gather, tile_rows, static_cast<int>(ceil_div(gather.pixels, pixels)),
                   static_cast<int>(round_up(pixels, 16))};
  // After as many tiles as a picture has rows, they begin at the same rows again.
  int64_t cells = 0;
  for (int tile = 0; tile < std::min<int64_t>(work.tiles, gather.grid.height.value); ++tile)
    cells = std::max<int64_t>(cells, work.sources_under(work.targets_of(tile)).count);
  const int64_t table = (cells + 1) * cell;
  const int64_t dy = table + int64_t{work.tile_pixels} * gather.taps * int64_t{sizeof(uint16_t)};
  const int64_t end = dy + (holds_dy ? work.tile_pixels * cell : 0);
  if (2 * end > GroupedWork::most_shared_bytes) return std::nullopt;
  work.table_offset = static_cast<int>(table);
  work.dy_offset = static_cast<int>(dy);
  work.stage_bytes = static_cast<int>(end);
  return work;
}

/// The tiles with which `parts` blocks end soonest.
std::optional<GroupedWork> best_tiles(const Gather& gather, int64_t parts, bool holds_dy) {
  // Waiting for a tile costs about as much as this many of its cells.
  constexpr int64_t overhead = 150;
  const auto cost = [&](const GroupedWork& work) {
    return ceil_div(work.tiles, parts) * (work.table_offset / GroupedWork::cell_bytes +
                                          2 * round_up(work.tile_pixels, 32) + overhead);
  };
  std::optional<GroupedWork> best;
  for (int rows = 1; rows <= 64; ++rows) {
    const std::optional<GroupedWork> work = cut_into_tiles(gather, rows, holds_dy);
    if (work && (!best || cost(*work) < cost(*best))) best = work;
  }
  return best;
}

}  // namespace

Candidates narrow_groups(const KernelRequest& request, CompiledKernels& compiled) {
  const std::optional<Gather> gather = gather_of(request);
  if (!gather || !has_narrow_groups(*gather)) return {};
  const bool is_for_filters = request.op.as<Product>()->core.as<Conv2dWeightGrad>() != nullptr;
  const int64_t across = ceil_div(gather->source_channels(), GroupedWork::block_channels);
  const int64_t most = std::clamp<int64_t>(2 * multiprocessors / across, 1, most_parts(request));
  const std::optional<GroupedWork> work = best_tiles(*gather, most, is_for_filters);
  if (!work) return {};
  const auto parts = static_cast<int>(even_share(work->tiles, most));
  // The epilogue's sums need four floats for each thread.
  const size_t bytes = std::max<size_t>(2 * work->stage_bytes, 4 * sizeof(float) * block_threads);
  const ProgramPass pass{fmt::format(R"(constexpr int group_width = {}, taps = {};
constexpr bool is_transposed = {};
#include "cuda/products/compiled/grouped.cuh"
using Pass = GroupedPass;)",
                                     gather->targets, gather->taps, gather->is_transposed),
                         fixed_work(*work),
                         {dim3(across, parts), block_threads, bytes},
                         parts,
                         GroupedWork::most_shared_bytes};
  const auto compile = is_for_filters ? compile_filter_grads : compile_program;
  return {1, [=, &compiled](int) { return compile("own, grouped", request, pass, compiled); },
          own_version};
}

}  // namespace convoy::detail::cuda
