// Convolution by Winograd's method: for a block of tiles, the inputs' transform, a matrix product
// at each point, and the outputs' transform. The input's gradient is the same, with the filters
// turned round and their channels exchanged.
#include "cpu/products/tiling.hpp"

namespace convoy::detail::cpu {
namespace {

class WinogradConvolution {
 public:
  Workspace workspace;

  WinogradConvolution(const KernelRequest& request, DestinationOf destination)
      : destination_(std::move(destination)),
        conv_(request),
        is_forward_(conv_.pass == ConvProblem::Pass::forward),
        inputs_(is_forward_ ? conv_.x : conv_.y),
        outputs_(is_forward_ ? conv_.y : conv_.x),
        depth_(inputs_.c / conv_.groups),
        columns_(outputs_.c / conv_.groups),
        is_packed_(request.inputs[1].is_packed()),
        width_(panel_width_for(request, columns_)),
        padded_columns_(round_up(columns_, width_)),
        tiling_(outputs_, conv_.size[0]),
        filters_(request, conv_.groups * conv_.taps() * depth_ * padded_columns_, workspace,
                 [this](const float* w, float* to) { pack(w, to); }) {
    for (const int axis : {0, 1}) {
      const int64_t padding = conv_.window.padding[axis];
      padding_[axis] = is_forward_ ? padding : conv_.size[axis] - 1 - padding;
    }
    choose_blocks();
    reserve_workspace();
  }

  void run(const Launch& launch) const {
    const float* packed = filters_.get(launch);
    if (shares_filters_) transform_all_filters(packed, filter_points_.of(launch));
    grid_.run([&](int64_t worker, int64_t row_part, int64_t column_part) {
      const Range columns = part_of(columns_, column_part, grid_.column_parts, piece_width_);
      const Range tiles = part_of(tiling_.count(), row_part, grid_.row_parts, tile_unit());
      for (int64_t group = 0; group < conv_.groups; ++group)
        convolve({launch, packed, worker, group, tiles}, columns);
    });
  }

 private:
  static constexpr int64_t few_tiles = 72;
  static constexpr int64_t piece_depth = 64;
  /// Filters smaller than this stay in the second cache, and need no prefetching.
  static constexpr int64_t cached_floats = 100 << 10;

  struct Block {
    const Launch& launch;
    const float* packed;
    int64_t worker, group;
    Range tiles;
  };

  /// With many tiles, the filters are transformed once for all workers. With few, that would cost
  /// more in memory traffic than the products do, so each worker transforms a piece as it goes.
  void choose_blocks() {
    const auto cost = [&](double tiles, double columns) {
      return (winograd_points * tiles * columns / 2 + transform_cycles * (tiles + columns));
    };
    const auto grid_in = [&](int64_t width) {
      return Grid::cheapest(workers_for(conv_.multiplications()), tiling_.count(), columns_, width,
                            cost);
    };
    grid_ = grid_in(width_);
    shares_filters_ = ceil_div(tiling_.count(), grid_.row_parts) > few_tiles;
    // Where workers outnumber the panels, halves have fewer of them transform the same filters.
    const Grid halves = grid_in(width_ / 2);
    if (width_ % (4 * routines().lanes) == 0 && halves.column_parts > ceil_div(columns_, width_) &&
        ceil_div(tiling_.count(), halves.row_parts) <= few_tiles) {
      grid_ = halves;
      piece_width_ /= 2;
    }
    const int64_t tiles_each = ceil_div(tiling_.count(), grid_.row_parts);
    block_tiles_ = shares_filters_ ? 4 * tile_rows : round_up(tiles_each, tile_rows);
    grid_.cut_rows(ceil_div(tiling_.count(), tile_unit()), block_tiles_ / tile_unit());
    block_columns_ = shares_filters_ ? padded_columns_ : piece_width_;
    block_depth_ = shares_filters_ ? depth_ : std::min(depth_, piece_depth);
  }

  [[nodiscard]] int64_t tile_unit() const { return shares_filters_ ? tile_rows : 1; }

  void reserve_workspace() {
    input_pitch_ = round_up(depth_, routines().lanes);
    input_step_ = pitch_for(block_tiles_ * input_pitch_);
    filter_step_ = pitch_for(block_depth_ * block_columns_);
    sum_step_ = pitch_for(block_tiles_ * block_columns_);
    input_points_ = workspace.reserve(winograd_points * input_step_, grid_.workers);
    filter_points_ = workspace.reserve(winograd_points * filter_step_,
                                       shares_filters_ ? conv_.groups : grid_.workers);
    sum_points_ = workspace.reserve(winograd_points * sum_step_, grid_.workers);
  }

  [[nodiscard]] int64_t panel_at(int64_t group, int64_t column) const {
    return (group * padded_columns_ + column) * depth_ * conv_.taps();
  }

  /// A panel from one of its rows on. Weights that come packed have each tap's rows together, and
  /// those that are packed here each row's taps.
  [[nodiscard]] Matrix taps_from(const float* packed, int64_t group, int64_t column,
                                 int64_t row) const {
    const float* panel = packed + panel_at(group, column / width_ * width_) + column % width_;
    return (is_packed_ ? Matrix{panel, width_, depth_ * width_}
                       : Matrix{panel, conv_.taps() * width_, width_})
        .from(row, 0);
  }

  /// For one point's product to prefetch: its share of the piece that follows this one.
  [[nodiscard]] std::span<const float> share_of_next(const Block& block, Range columns, Range depth,
                                                     int64_t point) const {
    const bool is_last = depth.end == depth_;
    if (piece_width_ < width_ || (is_last && columns.end == columns_)) return {};
    const Matrix next = taps_from(block.packed, block.group, is_last ? columns.end : columns.begin,
                                  is_last ? 0 : depth.end);
    const int64_t runs = is_packed_ ? conv_.taps() : 1;
    const int64_t shares = winograd_points / runs;
    const int64_t size = length_of(depth) * next.row_step / shares;
    if (point >= runs * shares) return {};
    return {next.from(0, point / shares).data + point % shares * size, static_cast<size_t>(size)};
  }

  void pack(const float* w, float* to) const {
    const int64_t taps = conv_.taps();
    for_each_panel(conv_.groups, taps * depth_, padded_columns_, width_,
                   [&](int64_t group, Range columns) {
                     float* panel = to + panel_at(group, columns.begin);
                     if (columns.end > columns_) std::fill_n(panel, taps * depth_ * width_, 0.0F);
                     for (int64_t tap = 0; tap < taps; ++tap) {
                       const float* first = w + group * conv_.filters * conv_.filter_size() +
                                            (is_forward_ ? tap : taps - 1 - tap) * conv_.channels;
                       const Matrix from = is_forward_ ? Matrix{first, 1, conv_.filter_size()}
                                                       : Matrix{first, conv_.filter_size(), 1};
                       routines().pack(from.from(0, columns.begin), depth_,
                                       std::min(columns.end, columns_) - columns.begin,
                                       {panel + tap * width_, width_, taps * width_, 0});
                     }
                   });
  }

  void transform_all_filters(const float* packed, float* points) const {
    const int64_t group_step = filter_points_.bytes_each / int64_t{sizeof(float)};
    for_each_panel(conv_.groups, winograd_points * depth_, columns_, width_,
                   [&](int64_t group, Range columns) {
                     tiling_.transforms().from_filters(
                         taps_from(packed, group, columns.begin, 0), depth_, width_,
                         points + group * group_step + columns.begin * depth_, filter_step_);
                   });
  }

  void convolve(const Block& block, Range own_columns) const {
    const WinogradRoutines& transforms = tiling_.transforms();
    float* inputs = input_points_.of(block.launch, block.worker);
    tiling_.for_each(block.tiles, inputs_, padding_, shifted({0, depth_}, block.group * depth_),
                     [&](int64_t i, const Square& square) {
                       transforms.from_inputs(operand(block.launch, 0), square,
                                              {inputs + i * input_pitch_, input_pitch_, 0, 0},
                                              input_step_);
                     });
    const float* sums = sum_points_.of(block.launch, block.worker);
    for_blocks(own_columns, block_columns_, piece_width_, [&](Range columns) {
      for_blocks({0, depth_}, block_depth_, 1,
                 [&](Range depth) { multiply(block, columns, depth); });
      const Destination y =
          destination_(block.launch).from(0, block.group * columns_ + columns.begin);
      tiling_.for_each(block.tiles, outputs_, {0, 0}, {0, length_of(columns)},
                       [&](int64_t i, const Square& square) {
                         transforms.to_outputs(sums + i * block_columns_, sum_step_, square, y);
                       });
    });
  }

  void multiply(const Block& block, Range columns, Range depth) const {
    float* filters = filter_points_.of(block.launch, shares_filters_ ? block.group : block.worker);
    if (shares_filters_) {
      filters += columns.begin * depth_;
    } else {
      tiling_.transforms().from_filters(
          taps_from(block.packed, block.group, columns.begin, depth.begin), length_of(depth),
          piece_width_, filters, filter_step_);
    }
    const bool are_cached = winograd_points * filter_step_ < cached_floats;
    for (int64_t point = 0; point < winograd_points; ++point) {
      float* sums = sum_points_.of(block.launch, block.worker) + point * sum_step_;
      const std::span<const float> next =
          shares_filters_ ? std::span(filters + (point + 1) * filter_step_,
                                      are_cached ? 0 : length_of(depth) * length_of(columns))
                          : share_of_next(block, columns, depth, point);
      routines().multiply(
          {.rows = length_of(block.tiles),
           .columns = round_up(length_of(columns), routines().lanes),
           .left = input_points_.of(block.launch, block.worker) + point * input_step_ + depth.begin,
           .left_rows = {input_pitch_},
           .run_length = length_of(depth),
           .right = dense_panels(filters + point * filter_step_, length_of(depth), piece_width_),
           .result = {sums, depth.begin > 0 ? sums : nullptr},
           .result_rows = {block_columns_},
           .next = next.data(),
           .next_size = std::ssize(next)});
    }
  }

  DestinationOf destination_;
  ConvSizes conv_;
  bool is_forward_;
  Extents inputs_, outputs_;
  /// One group's channels, of the inputs and of the outputs.
  int64_t depth_, columns_;
  bool is_packed_;
  int64_t width_, padded_columns_;
  Tiling tiling_;
  PackedWeights filters_;
  Size2 padding_{};

  Grid grid_;
  /// The columns that are transformed together: a panel, or half of one.
  int64_t piece_width_ = width_;
  bool shares_filters_ = false;
  int64_t block_tiles_ = 0, block_columns_ = 0, block_depth_ = 0;

  int64_t input_pitch_ = 0;
  /// From one point to the next.
  int64_t input_step_ = 0, filter_step_ = 0, sum_step_ = 0;
  FloatRegion input_points_, filter_points_, sum_points_;
};

}  // namespace

Kernel winograd_convolution(const KernelRequest& request, DestinationOf destination) {
  return kernel_of<WinogradConvolution>("Winograd", request, std::move(destination));
}

}  // namespace convoy::detail::cpu
