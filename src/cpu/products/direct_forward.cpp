// A convolution as the product of its windows and its packed filters.
#include "cpu/products/windows.hpp"

namespace convoy::detail::cpu {
namespace {

class DirectForward {
 public:
  Workspace workspace;

  DirectForward(const KernelRequest& request, DestinationOf destination)
      : destination_(std::move(destination)),
        conv_(request),
        width_(panel_width_for(request, conv_.filters)),
        group_size_(conv_.filter_size() * round_up(conv_.filters, width_)),
        grid_(grid_for(conv_, width_, /*filter_cycles=*/1)),
        block_lines_(lines_for(
            conv_, grid_,
            std::max(block_pixels, block_multiplications / (conv_.filter_size() * width_)))),
        windows_(conv_, block_lines_, grid_.workers, workspace),
        lines_(workspace.reserve<int64_t>(block_lines_, grid_.workers)),
        pixels_(workspace.reserve<int64_t>(block_lines_ * conv_.y.w, grid_.workers)),
        filters_(request, conv_.groups * group_size_, workspace,
                 [this](const float* w, float* to) { pack(w, to); }) {
    grid_.cut_rows(conv_.y.n * conv_.y.h, block_lines_);
  }

  void run(const Launch& launch) const {
    const float* packed = filters_.get(launch);
    grid_.run([&](int64_t worker, int64_t row_part, int64_t column_part) {
      const Range filters = part_of(conv_.filters, column_part, grid_.column_parts, width_);
      const Range lines = part_of(conv_.y.n * conv_.y.h, row_part, grid_.row_parts);
      for (int64_t group = 0; group < conv_.groups; ++group)
        convolve(launch, packed, worker, group, lines, filters);
    });
  }

 private:
  static constexpr int64_t block_pixels = 256;
  static constexpr int64_t block_multiplications = 1 << 18;

  template <class Float>
  [[nodiscard]] PanelsOf<Float> panels_of(Float* packed, int64_t group, int64_t filter) const {
    return dense_panels(packed + group * group_size_, conv_.filter_size(), width_).from(0, filter);
  }

  void pack(const float* w, float* to) const {
    const int64_t depth = conv_.filter_size();
    for_each_panel(conv_.groups, depth, conv_.filters, width_, [&](int64_t group, Range filters) {
      routines().pack(Matrix{w, 1, depth}.from(0, group * conv_.filters + filters.begin), depth,
                      length_of(filters), panels_of(to, group, filters.begin));
    });
  }

  void convolve(const Launch& launch, const float* packed, int64_t worker, int64_t group,
                Range lines, Range filters) const {
    int64_t* line_offsets = lines_.of(launch, worker);
    const float* x =
        windows_.prepare(launch, operand(launch, 0), worker, group, lines, line_offsets);
    int64_t* pixel_offsets = pixels_.of(launch, worker);
    const int64_t width = conv_.y.w;
    const int64_t step = windows_.window_step();
    for (int64_t line = 0; line < length_of(lines); ++line) {
      const int64_t first = line_offsets[line];
      for (int64_t j = 0; j < width; ++j) pixel_offsets[line * width + j] = first + j * step;
    }
    routines().multiply({.rows = length_of(lines) * width,
                         .columns = length_of(filters),
                         .left = x,
                         .left_rows = {.list = pixel_offsets},
                         .run_length = conv_.size[1] * conv_.channels,
                         .runs = conv_.size[0],
                         .left_runs = {windows_.row_step()},
                         .right = panels_of(packed, group, filters.begin),
                         .result = destination_(launch).from(lines.begin * width * conv_.y.c,
                                                             group * conv_.filters + filters.begin),
                         .result_rows = {conv_.y.c}});
  }

  DestinationOf destination_;
  ConvSizes conv_;
  int64_t width_, group_size_;
  Grid grid_;
  int64_t block_lines_;
  Windows windows_;
  OffsetRegion lines_, pixels_;
  PackedWeights filters_;
};

}  // namespace

Kernel direct_forward(const KernelRequest& request, DestinationOf destination) {
  return kernel_of<DirectForward>("direct", request, std::move(destination));
}

}  // namespace convoy::detail::cpu
