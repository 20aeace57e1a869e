// Plans the kernels of gemm.cuh and small_gemm.cuh.
#include "cuda/products/compiled/gemm.hpp"

#include <numeric>

#include "base/errors.hpp"
#include "cuda/products/compiled/compiled.hpp"

namespace convoy::detail::cuda {
namespace {

/// Nothing where the source's channels do not load in pairs.
std::optional<Gather> paired_gather(const KernelRequest& request) {
  if (request.op.as<Product>()->core.as<Conv2dWeightGrad>()) return std::nullopt;
  const std::optional<Gather> gather = gather_of(request);
  const bool suits = gather && gather->sources.value % 2 == 0 &&
                     (!gather->is_transposed || gather->targets % 2 == 0);
  return suits ? gather : std::nullopt;
}

std::string gemm_source(const GemmForm& form) {
  return fmt::format(R"(#include "cuda/products/compiled/gemm.hpp"
constexpr GemmForm form{{{}, {}, {}, {}, {}, {}, {}, {}, {}}};
{}
#include "cuda/products/compiled/gemm.cuh"
using Pass = GemmPass;)",
                     form.warpgroups, form.columns, form.stages, form.resident, form.piece,
                     form.width, form.depth, form.is_flat, form.is_transposed,
                     wgmma_source(form.columns, false, form.is_transposed));
}

struct GemmTile {
  int warpgroups, most_columns, resident;
};

/// The blocks of a group share its channels evenly.
int span_for(const Gather& gather, int most_columns) {
  const int64_t share = even_share(gather.targets, most_columns);
  return static_cast<int>(std::min<int64_t>(round_up(share, 8), gather.targets));
}

Kernel make_gemm(const KernelRequest& request, const Gather& gather, const GemmTile& tile,
                 CompiledKernels& compiled) {
  const int span = span_for(gather, tile.most_columns);
  GemmForm form{.warpgroups = tile.warpgroups,
                .columns = static_cast<int>(round_up(span, 32)),
                .stages = 0,
                .resident = tile.resident,
                .piece = static_cast<int>(pack_width_for(gather.sources.value)),
                .width = static_cast<int>(pack_width_for(gather.targets)),
                .depth = 0,
                .is_flat = gather.is_flat(),
                .is_transposed = gather.is_transposed};
  form.stages = std::min(hopper_shared_bytes(form.resident) / form.stage_bytes(), 8);
  const Pointwise epilogue = request.op.as<Product>()->epilogue_as_program(request.inputs);
  // The rounds of a tile leave the fewest of their pixels idle.
  const int64_t pixels = ceil_div(form.rows(), form.threads() / (span / form.width));
  const int64_t most = count_streams(epilogue) > 2 ? 2 : 4;
  form.depth = static_cast<int>(even_share(pixels, most));

  const GemmWork work{gather, span, Divisor(ceil_div(gather.targets, span))};
  const int64_t across = int64_t{gather.groups} * work.blocks_in_group.value;
  const int64_t tiles = ceil_div(gather.pixels, form.rows());
  const int64_t room =
      std::clamp<int64_t>(multiprocessors * form.resident / across, 1, most_parts(request));
  const auto parts = static_cast<int>(even_share(tiles, room));
  const int bytes = form.stages * form.stage_bytes();
  return compile_program(fmt::format("own, tiles of {}x{}", form.rows(), form.columns), request,
                         {gemm_source(form),
                          fixed_work(work),
                          {dim3(across, parts), dim3(form.threads()), static_cast<size_t>(bytes)},
                          parts,
                          bytes},
                         compiled);
}

/// The likeliest to be fastest first. Each costs a compilation, so they are few.
std::vector<GemmTile> tiles_for(const Gather& gather, const Pointwise& epilogue) {
  constexpr GemmTile large{2, 128, 2}, medium{1, 64, 4}, narrow{1, 32, 2};
  const auto fills_gpu = [&](const GemmTile& tile) {
    return ceil_div(gather.pixels, int64_t{64} * tile.warpgroups) * gather.groups *
               ceil_div(gather.targets, tile.most_columns) >
           multiprocessors / 2;
  };
  if (!fills_gpu(large)) return {fills_gpu(medium) ? medium : narrow};
  // More blocks hide the latency of an epilogue's loads.
  const bool waits = count_streams(epilogue) > 1 && epilogue.results.size() > 1;
  if (waits && gather.targets <= 64) return {medium};
  if (waits) return {medium, {1, 128, 3}, large};
  return {{2, 128, gather.targets <= 64 ? 3 : 2}};
}

}  // namespace

Candidates implicit_gemms(const KernelRequest& request, CompiledKernels& compiled) {
  const std::optional<Gather> gather = paired_gather(request);
  if (!gather || compiled.capability() != hopper) return {};
  const std::vector<GemmTile> tiles =
      tiles_for(*gather, request.op.as<Product>()->epilogue_as_program(request.inputs));
  return {static_cast<int>(tiles.size()),
          [=, &compiled](int rank) { return make_gemm(request, *gather, tiles[rank], compiled); },
          own_version};
}

Candidates small_gemms(const KernelRequest& request, CompiledKernels& compiled) {
  const std::optional<Gather> gather = paired_gather(request);
  const std::optional<Pointwise>& program = request.op.as<Product>()->program;
  if (!gather || gather->is_transposed || gather->groups > 1 || (program && program->has_signs()))
    return {};
  // The smaller squares, if their blocks are one wave.
  const auto blocks = [&](int side) {
    return dim3(ceil_div(gather->targets, side), ceil_div(gather->pixels, side));
  };
  const auto count = [&](int side) { return int64_t{blocks(side).x} * blocks(side).y; };
  const int side = count(16) <= multiprocessors || gather->targets % 4 != 0 ? 16 : 32;
  const int width = std::gcd(gather->targets, side / 8);
  const auto parts = static_cast<int>(blocks(side).y);
  if (count(side) > multiprocessors * 32 / side || parts > most_parts(request)) return {};
  const ProgramPass pass{
      fmt::format("#include \"cuda/products/compiled/small_gemm.cuh\"\n"
                  "using Pass = SmallGemmPass<{}, {}, {}, {}>;",
                  side, pack_width_for(gather->sources.value), width, gather->is_flat()),
      fixed_work(*gather),
      {blocks(side)},
      parts};
  const auto at = [=, &compiled](int) {
    return compile_program(fmt::format("own, squares of {}", side), request, pass, compiled);
  };
  return {1, at, own_version};
}

}  // namespace convoy::detail::cuda
