// The windows of a convolution's input, as rows of a matrix that is never written out.
#pragma once

#include "cpu/products/methods.hpp"
#include "cpu/products/work.hpp"

namespace convoy::detail::cpu {

/// A *line* is a row of an output picture, and lines are numbered through the batch. For a block
/// of them, this gives one group's input with its padding, so that no window meets an edge.
class Windows {
 public:
  Windows(const ConvSizes& conv, int64_t most_lines, int64_t workers, Workspace& workspace);

  /// Returns where the offsets count from. Each line's first window goes into `line_offsets`.
  const float* prepare(const Launch& launch, const float* x, int64_t worker, int64_t group,
                       Range lines, int64_t* line_offsets) const;

  /// From one row of a window to the next. Within a row, its elements are neighbours.
  [[nodiscard]] int64_t row_step() const { return width_ * conv_.channels; }
  [[nodiscard]] int64_t window_step() const { return conv_.window.stride[1] * conv_.channels; }

 private:
  void copy_row(const float* x, int64_t sample, int64_t row, float* to) const;

  ConvSizes conv_;
  bool copies_;
  int64_t width_;
  FloatRegion copy_;
};

/// Shares the lines and filters among the workers. A part takes `filter_cycles` for each element of
/// its filters, to fetch or to sum it, besides its multiplications and reading its input.
inline Grid grid_for(const ConvSizes& conv, int64_t panel_width, double filter_cycles) {
  const auto cost = [&](double lines, double filters) {
    const double pixels = lines * conv.y.w;
    return pixels * filters / (2.0 * routines().lanes) + filter_cycles * filters + pixels / 4;
  };
  return Grid::cheapest(workers_for(conv.multiplications()), conv.y.n * conv.y.h, conv.filters,
                        panel_width, cost);
}

/// The lines of a block with about so many pixels, which is no larger than a part of the grid.
inline int64_t lines_for(const ConvSizes& conv, const Grid& grid, int64_t pixels) {
  return std::min(ceil_div(pixels, conv.y.w), ceil_div(conv.y.n * conv.y.h, grid.row_parts));
}

/// Calls `body(sample, rows)` for each picture that has some of the lines.
template <class Body>
void for_each_picture(Range lines, int64_t height, const Body& body) {
  for (int64_t sample = lines.begin / height; sample * height < lines.end; ++sample) {
    body(sample, Range{std::max<int64_t>(lines.begin - sample * height, 0),
                       std::min(lines.end - sample * height, height)});
  }
}

/// The most pictures that so many lines can belong to.
inline int64_t pictures_in(int64_t lines, int64_t height) {
  return ceil_div(lines - 1, height) + 1;
}

}  // namespace convoy::detail::cpu
