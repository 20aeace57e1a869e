#include "cuda/products/conv_tiling.hpp"

#include <fmt/format.h>

#include <limits>

namespace convoy::detail::cuda {
namespace {

/// More than any GPU's shared memory.
constexpr int64_t huge_patch_bytes = 1 << 20;

int narrow(int64_t value) { return static_cast<int>(value); }

int64_t pitch_of(int64_t span) { return (ceil_div(span, chunk_values) | 1) * chunk_bytes; }

/// The rows and the columns of cells under a tile.
Size2 cells_under(const Sliding& sliding, Size2 tile) {
  const auto covered = [&](int axis) {
    return sliding.window.source(axis, tile[axis] - 1, sliding.filter[axis] - 1) +
           sliding.window.padding[axis] + 1;
  };
  return {covered(0), sliding.folds() ? tile[1] : covered(1)};
}

/// A tile costs the steps of its warps, whether they are full or not, and the loading of its patch.
Size2 best_tile(const Sliding& sliding, int64_t capacity) {
  const auto [height, width, channels] = sliding.target;
  Size2 best{};
  double least = std::numeric_limits<double>::infinity();
  for (int64_t across = std::min(width, capacity); across > 0; --across) {
    const int64_t tiles_down = ceil_div(height, capacity / across);
    const Size2 tile{ceil_div(height, tiles_down), across};
    const auto [rows, columns] = cells_under(sliding, tile);
    // Eight cells that wrap around a row of the patch may meet a bank twice.
    const double steps = static_cast<double>(capacity) * (across % 8 == 0 ? 1 : 1.1);
    const double cost = static_cast<double>(tiles_down * ceil_div(width, across)) *
                        (steps + static_cast<double>(rows * columns) / 4);
    if (cost >= least) continue;
    least = cost;
    best = tile;
  }
  return best;
}

}  // namespace

bool fits_31_bits(const ConvProblem& problem) {
  constexpr int64_t most_elements = Divisor::limit / 2;
  constexpr int64_t most_reach = 1 << 10;
  constexpr int64_t most_groups = 1 << 15;
  const Window& window = problem.window;
  return std::max({problem.x.size(), problem.w.size(), problem.y.size()}) < most_elements &&
         std::max({window.padding[0], window.padding[1], window.stride[0], window.stride[1],
                   window.dilation[0], window.dilation[1]}) <= most_reach &&
         problem.groups <= most_groups;
}

std::optional<Sliding> Sliding::of(const ConvProblem& problem) {
  if (!fits_31_bits(problem)) return std::nullopt;
  const auto pictures = [](const TensorType& type) {
    return Pictures{type.dim(2), type.dim(3), type.dim(1)};
  };
  Sliding sliding{problem.x.dim(0),
                  problem.groups,
                  pictures(problem.x),
                  pictures(problem.y),
                  {problem.w.dim(2), problem.w.dim(3)},
                  problem.window};
  Window& window = sliding.window;
  if (problem.pass == ConvProblem::Pass::input_grad) {
    if (window.stride != Size2{1, 1}) return std::nullopt;
    std::swap(sliding.source, sliding.target);
    for (const int axis : {0, 1})
      window.padding[axis] =
          window.dilation[axis] * (sliding.filter[axis] - 1) - window.padding[axis];
  }
  // Where rows do not mix, the batch is one tall picture, and tiles fit it better.
  if (sliding.filter[0] == 1 && window.stride[0] == 1 && window.padding[0] == 0) {
    sliding.source.height = sliding.target.height *= sliding.samples;
    sliding.samples = 1;
  }
  return sliding;
}

std::optional<Tiling> Tiling::of(const Sliding& sliding, int capacity) {
  const auto [height, width] = best_tile(sliding, capacity);
  const auto [rows, columns] = cells_under(sliding, {height, width});
  const int64_t pitch = pitch_of(sliding.span());
  if (pitch > huge_patch_bytes || rows * columns > huge_patch_bytes / pitch) return std::nullopt;
  const Window& window = sliding.window;
  const bool folds = sliding.folds();
  const Size2 tiles{ceil_div(sliding.target.height, height), ceil_div(sliding.target.width, width)};
  return Tiling{
      .count = narrow(sliding.samples * tiles[0] * tiles[1]),
      .grid = {tiles[0], tiles[1]},
      .height = narrow(height),
      .width = Divisor(width),
      .target_height = narrow(sliding.target.height),
      .target_width = narrow(sliding.target.width),
      .row_stride = narrow(window.stride[0]),
      .column_stride = narrow(window.stride[1]),
      .row_padding = narrow(window.padding[0]),
      .column_padding = narrow(window.padding[1]),
      .patch = {.height = narrow(sliding.source.height),
                .width = narrow(sliding.source.width),
                .channels = narrow(sliding.source.channels),
                .column_step = narrow(folds ? window.stride[1] : 1),
                .rows = narrow(rows),
                .columns = Divisor(columns),
                .chunks = Divisor(ceil_div(sliding.span(), chunk_values)),
                .cells = narrow(rows * columns),
                .pitch = narrow(pitch),
                .is_aligned = sliding.sources_in_group() % chunk_values == 0},
      .span = narrow(sliding.span()),
      .chunks_under_filter = narrow(sliding.chunks_under_filter()),
      .taps_across = Divisor(folds ? 1 : sliding.filter[1]),
      .of_pixel = {narrow(window.stride[0] * columns * pitch),
                   narrow((folds ? 1 : window.stride[1]) * pitch)},
      .of_tap = {narrow(window.dilation[0] * columns * pitch), narrow(window.dilation[1] * pitch)}};
}

Patch Tiling::target_patch(const Sliding& sliding, int channels) const {
  return {.height = target_height,
          .width = target_width,
          .channels = narrow(sliding.target.channels),
          .column_step = 1,
          .rows = height,
          .columns = width,
          .chunks = Divisor(channels / chunk_values),
          .cells = narrow(ceil_div(pixels(), 16) * 16),
          .pitch = narrow(pitch_of(channels)),
          .is_aligned = sliding.targets_in_group() % chunk_values == 0};
}

int blocks_for(const Tiling& tiling, int64_t resident) {
  return narrow(even_share(tiling.count, resident));
}

std::string describe_own(int warps, int rows, int columns, int stages) {
  return fmt::format("own, {} warps of {}x{}, {} stage{}", warps, rows, columns, stages,
                     stages == 1 ? "" : "s");
}

}  // namespace convoy::detail::cuda
