// The filters' gradient by Winograd's method. At each point, it is the product of the transforms
// of dy and of x, summed over the tiles. Workers that share out the tiles add their results last.
#include "cpu/products/tiling.hpp"

namespace convoy::detail::cpu {
namespace {

class WinogradWeightGrad {
 public:
  Workspace workspace;

  explicit WinogradWeightGrad(const KernelRequest& request)
      : conv_(request),
        tiling_(conv_.y, conv_.size[0]),
        width_(panel_width(conv_.channels)),
        grid_(choose_grid()),
        block_filters_(std::min(block_side, round_up(conv_.filters, routines().lanes))),
        block_channels_(std::min(round_up(block_side, width_), round_up(conv_.channels, width_))),
        grad_pitch_(pitch_for(block_filters_)),
        grad_step_(pitch_for(block_tiles * grad_pitch_)),
        input_step_(pitch_for(block_tiles * block_channels_)),
        sum_step_(pitch_for(block_filters_ * block_channels_)),
        grad_points_(workspace.reserve(winograd_points * grad_step_, grid_.workers)),
        input_points_(workspace.reserve(winograd_points * input_step_, grid_.workers)),
        sum_points_(workspace.reserve(winograd_points * sum_step_, grid_.workers)),
        further_parts_(workspace.reserve(conv_.y.c * conv_.filter_size(), grid_.row_parts - 1)) {}

  void run(const Launch& launch) const {
    auto* dw = static_cast<float*>(launch.outputs[0]);
    const int64_t lanes = routines().lanes;
    grid_.run([&](int64_t worker, int64_t row_part, int64_t column_part) {
      const Range tiles = part_of(tiling_.count(), row_part, grid_.row_parts);
      float* part = row_part == 0 ? dw : further_parts_.of(launch, row_part - 1);
      for (int64_t group = 0; group < conv_.groups; ++group) {
        const Range own = part_of(conv_.filters, column_part, grid_.column_parts, lanes);
        for_blocks(shifted(own, group * conv_.filters), block_filters_, lanes, [&](Range filters) {
          for_blocks({0, conv_.channels}, block_channels_, width_, [&](Range channels) {
            for_blocks(tiles, block_tiles, 1, [&](Range some) {
              add_tiles(launch, worker, some, filters, shifted(channels, group * conv_.channels),
                        some.begin == tiles.begin);
            });
            store(sum_points_.of(launch, worker), filters, channels, part);
          });
        });
      }
    });
    if (grid_.row_parts > 1) add_parts(launch, dw);
  }

 private:
  static constexpr int64_t block_tiles = 48;
  static constexpr int64_t block_side = 128;

  [[nodiscard]] Grid choose_grid() const {
    const auto cost = [&](double tiles, double filters) {
      return winograd_points * tiles * filters / 2 + transform_cycles * (tiles + 3 * filters);
    };
    return Grid::cheapest(workers_for(conv_.multiplications()), tiling_.count(), conv_.filters,
                          routines().lanes, cost);
  }

  void add_tiles(const Launch& launch, int64_t worker, Range tiles, Range filters, Range channels,
                 bool are_first) const {
    const WinogradRoutines& transforms = tiling_.transforms();
    float* grads = grad_points_.of(launch, worker);
    tiling_.for_each(tiles, conv_.y, {0, 0}, filters, [&](int64_t i, const Square& square) {
      transforms.from_output_grads(operand(launch, 0), square,
                                   {grads + i * grad_pitch_, grad_pitch_, 0, 0}, grad_step_);
    });
    const WritablePanels inputs =
        dense_panels(input_points_.of(launch, worker), length_of(tiles), width_);
    tiling_.for_each(
        tiles, conv_.x, conv_.window.padding, channels, [&](int64_t i, const Square& square) {
          transforms.from_inputs(operand(launch, 1), square, inputs.moved(i * width_), input_step_);
        });
    for (int64_t point = 0; point < winograd_points; ++point) {
      float* sums = sum_points_.of(launch, worker) + point * sum_step_;
      routines().multiply({.rows = length_of(filters),
                           .columns = round_up(length_of(channels), routines().lanes),
                           .left = grads + point * grad_step_,
                           .left_rows = {1},
                           .run_length = length_of(tiles),
                           .left_step = grad_pitch_,
                           .right = inputs.moved(point * input_step_),
                           .result = {sums, are_first ? nullptr : sums},
                           .result_rows = {block_channels_}});
    }
  }

  void store(const float* sums, Range filters, Range channels, float* dw) const {
    for (int64_t filter = filters.begin; filter < filters.end; ++filter, sums += block_channels_) {
      const Square taps{filter * conv_.filter_size() + channels.begin,
                        conv_.size[1] * conv_.channels,
                        conv_.channels,
                        length_of(channels),
                        ~0U,
                        ~0U};
      tiling_.transforms().to_filter_grads(sums, sum_step_, taps, {dw});
    }
  }

  void add_parts(const Launch& launch, float* dw) const {
    parallel_for(conv_.y.c * conv_.filter_size(), grid_.row_parts, [&](int64_t begin, int64_t end) {
      for (int64_t part = 0; part + 1 < grid_.row_parts; ++part) {
        routines().deliver({further_parts_.of(launch, part) + begin, 0, 1}, 1, end - begin,
                           {dw + begin, dw + begin}, 0);
      }
    });
  }

  ConvSizes conv_;
  Tiling tiling_;
  int64_t width_;
  Grid grid_;
  int64_t block_filters_, block_channels_;
  int64_t grad_pitch_;
  /// From one point to the next.
  int64_t grad_step_, input_step_, sum_step_;
  FloatRegion grad_points_, input_points_, sum_points_, further_parts_;
};

}  // namespace

Kernel winograd_weight_grad(const KernelRequest& request) {
  return kernel_of<WinogradWeightGrad>("Winograd", request);
}

}  // namespace convoy::detail::cpu
