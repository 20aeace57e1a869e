// Plans the kernels of patch_conv.cuh and patch_grads.cuh.
#include "cuda/products/compiled/patches.hpp"

#include <bit>

#include "base/errors.hpp"
#include "cuda/products/compiled/compiled.hpp"

namespace convoy::detail::cuda {
namespace {

/// A gather at stride 1, in lines.
class LinedGather {
 public:
  explicit LinedGather(const Gather& gather)
      : gather_(gather),
        height_(static_cast<int>(gather.grid.height.value)),
        width_(static_cast<int>(gather.grid.width.value)),
        top_(padding_of(gather.rows)),
        // A window that runs on into the next picture's lines must find only its zeros.
        lines_of_picture_(std::max({height_, gather.rows.sources + top_,
                                    height_ + gather.rows.taps - 1 - std::max(top_, 0)})),
        lines_(int64_t{gather.pixels} / height_ / width_ * lines_of_picture_),
        tiles_across_(ceil_div(width_, tile_columns)) {}

  /// The target's pixels, and those that only fill up tiles.
  [[nodiscard]] int64_t pixels_in_tiles() const { return lines_ * tiles_across_ * tile_columns; }

  [[nodiscard]] PatchWork in_tiles_of(int lines) const {
    return {.maps = {},
            .top = top_,
            .left = padding_of(gather_.columns),
            .pixels = gather_.pixels,
            .height = height_,
            .width = width_,
            .sources = gather_.source_channels(),
            .targets = gather_.targets,
            .lines_of_picture = Divisor(lines_of_picture_),
            .tiles_across = Divisor(tiles_across_),
            .tiles = static_cast<int>(ceil_div(lines_, lines) * tiles_across_)};
  }

 private:
  /// The input's gradient takes the taps in reverse, from the last one's place.
  [[nodiscard]] int padding_of(const Gather::Axis& axis) const {
    return axis.padding + (gather_.is_transposed ? axis.taps - 1 : 0);
  }

  Gather gather_;
  int height_, width_, top_, lines_of_picture_;
  int64_t lines_, tiles_across_;
};

/// Nothing unless it has whole packs of channels, and tiles that are many and mostly pixels.
std::optional<Gather> gather_in_patches(const KernelRequest& request, CompiledKernels& compiled) {
  constexpr int64_t least_pixels = 1 << 16;
  const std::optional<Gather> gather = gather_of(request);
  const auto is_dense = [](const Gather::Axis& axis) {
    return axis.stride == 1 && (std::abs(axis.dilation) == 1 || axis.taps == 1);
  };
  if (!gather || compiled.capability() != hopper || gather->groups > 1 || gather->taps == 1 ||
      gather->shift > 0 || !is_dense(gather->rows) || !is_dense(gather->columns) ||
      gather->source_channels() % 8 != 0 || gather->targets % 8 != 0)
    return std::nullopt;
  const int64_t in_tiles = LinedGather(*gather).pixels_in_tiles();
  const double most_waste = request.options.tune ? 0.5 : 0.25;
  const bool is_worth_it = gather->pixels >= least_pixels &&
                           static_cast<double>(in_tiles) <= (1 + most_waste) * gather->pixels;
  return in_tiles < Divisor::limit / 2 && (is_worth_it || request.options.pinned) ? gather
                                                                                  : std::nullopt;
}

int channels_in_patch(const Gather& gather) {
  return static_cast<int>(std::clamp(std::bit_ceil(gather.sources.value), 16U, 64U));
}

/// A box is one line of a patch.
BoxedTensor in_lines(const TensorType& x, const PatchShape& patch) {
  const auto size = [&](int axis) { return static_cast<uint64_t>(x.dim(axis)); };
  return {{size(1), size(3), size(2), size(0)},
          {static_cast<uint32_t>(patch.channels), static_cast<uint32_t>(patch.columns), 1, 1}};
}

/// A box is one tap of some filters.
BoxedTensor in_taps(const TensorType& w, uint32_t channels, uint32_t filters) {
  const auto size = [&](int axis) { return static_cast<uint64_t>(w.dim(axis)); };
  return {{size(1), size(2) * size(3), size(0), 1}, {channels, 1, filters, 1}};
}

WorkOfRun with_maps(const PatchWork& work, const BoxedTensor& first, const BoxedTensor& second) {
  return [=](const Launch& launch) {
    PatchWork mapped = work;
    mapped.maps[0] = first.map_at(launch.inputs[0]);
    mapped.maps[1] = second.map_at(launch.inputs[1]);
    return words_of(mapped);
  };
}

Kernel make_patch_conv(const KernelRequest& request, const Gather& gather,
                       const PatchConvForm& form, CompiledKernels& compiled) {
  const PatchWork work = LinedGather(gather).in_tiles_of(form.lines);
  const int64_t bands = ceil_div(gather.targets, 8L * form.lanes);
  const int64_t room = std::min<int64_t>(multiprocessors / bands, most_parts(request));
  const auto parts = static_cast<int>(even_share(ceil_div(work.tiles, form.warpgroups), room));
  const std::string source = fmt::format(
      R"(#include "cuda/products/compiled/patches.hpp"
constexpr PatchConvForm form{{{}, {}, {}, {}, {}, {}, {}, {}, {}}};
{}
#include "cuda/products/compiled/patch_conv.cuh"
using Pass = PatchConvPass;)",
      form.warpgroups, form.lines, form.filter_rows, form.filter_columns, form.channels, form.steps,
      form.lanes, form.depth, form.is_transposed,
      wgmma_source(form.pixels(), form.is_transposed, false));
  const BoxedTensor filters = form.is_transposed
                                  ? in_taps(request.inputs[1], band_channels, form.channels)
                                  : in_taps(request.inputs[1], form.channels, band_channels);
  return compile_program(
      fmt::format("own, {} patches of {} lines", form.warpgroups, form.lines), request,
      {source,
       with_maps(work, in_lines(request.inputs[0], form.patch()), filters),
       {dim3(bands, parts), dim3(128 * form.warpgroups), static_cast<size_t>(form.bytes())},
       parts,
       form.bytes()},
      compiled);
}

Kernel make_patch_grads(const KernelRequest& request, const Gather& gather,
                        const PatchGradForm& form, CompiledKernels& compiled) {
  const PatchWork work = LinedGather(gather).in_tiles_of(form.lines);
  const int64_t bands = ceil_div(work.targets, band_channels);
  const int64_t slices = ceil_div(work.sources, form.channels);
  const auto parts = static_cast<int>(even_share(work.tiles, multiprocessors / (bands * slices)));
  const std::string source =
      fmt::format(R"(#include "cuda/products/compiled/patches.hpp"
constexpr PatchGradForm form{{{}, {}, {}, {}, {}}};
{}
#include "cuda/products/compiled/patch_grads.cuh"
using Pass = PatchGradPass;)",
                  form.lines, form.stages, form.filter_rows, form.filter_columns, form.channels,
                  wgmma_source(form.columns(), true, true));
  return compile_filter_grads(fmt::format("own, {} stages of {} lines", form.stages, form.lines),
                              request,
                              {source,
                               with_maps(work, in_lines(request.inputs[0], form.tile()),
                                         in_lines(request.inputs[1], form.patch())),
                               {dim3(bands, parts, slices), dim3(128 * form.filter_columns),
                                static_cast<size_t>(form.bytes())},
                               parts,
                               form.bytes()},
                              compiled);
}

}  // namespace

Candidates patch_convolutions(const KernelRequest& request, CompiledKernels& compiled) {
  const std::optional<Gather> gather = gather_in_patches(request, compiled);
  if (!gather || gather->source_channels() > channels_in_patch(*gather)) return {};
  const Pointwise epilogue = request.op.as<Product>()->epilogue_as_program(request.inputs);
  const auto lanes = static_cast<int>(even_share(gather->targets / 8, band_channels / 8));
  const int deepest = count_streams(epilogue) > 2 ? 3 : 5;
  for (const auto& [warpgroups, lines] : {std::pair{3, 20}, {2, 16}}) {
    const int64_t pixels = ceil_div(int64_t{lines} * tile_columns, 128 / lanes);
    const PatchConvForm form{.warpgroups = warpgroups,
                             .lines = lines,
                             .filter_rows = gather->rows.taps,
                             .filter_columns = gather->columns.taps,
                             .channels = channels_in_patch(*gather),
                             .steps = static_cast<int>(ceil_div(gather->source_channels(), 16)),
                             .lanes = lanes,
                             .depth = static_cast<int>(even_share(pixels, deepest)),
                             .is_transposed = gather->is_transposed};
    if (form.bytes() > hopper_shared_bytes(1)) continue;
    return {1, [=, &compiled](int) { return make_patch_conv(request, *gather, form, compiled); },
            own_version};
  }
  return {};
}

Candidates patch_filter_grads(const KernelRequest& request, CompiledKernels& compiled) {
  // With more channels, vendors' larger tiles win.
  constexpr int most_blocks_across = 3;
  constexpr int most_warpgroups = 8;
  const std::optional<Gather> gather = gather_in_patches(request, compiled);
  if (!gather) return {};
  PatchGradForm form{16, 1, gather->rows.taps, gather->columns.taps, channels_in_patch(*gather)};
  form.stages = std::min(hopper_shared_bytes(1) / form.bytes(), 8);
  // A thread needs some registers beside its sums, and one of each warpgroup share 512.
  if (form.columns() > 256 || form.filter_columns > most_warpgroups ||
      form.filter_columns * (form.columns() / 2 + 40) > 512 ||
      ceil_div(gather->targets, band_channels) *
              ceil_div(gather->source_channels(), form.channels) >
          most_blocks_across)
    return {};
  return {1, [=, &compiled](int) { return make_patch_grads(request, *gather, form, compiled); },
          own_version};
}

}  // namespace convoy::detail::cuda
