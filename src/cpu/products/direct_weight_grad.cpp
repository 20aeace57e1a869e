// The filters' gradient as the product of the transposed windows and dy. Each worker sums over its
// own lines, and those sums are added at the end.
#include "cpu/products/windows.hpp"

namespace convoy::detail::cpu {
namespace {

class DirectWeightGrad {
 public:
  Workspace workspace;

  explicit DirectWeightGrad(const KernelRequest& request)
      : conv_(request),
        width_(panel_width(conv_.filters)),
        pitch_(round_up(conv_.y.c, routines().lanes)),
        grid_(grid_for(conv_, width_, /*filter_cycles=*/4)),
        block_lines_(lines_for(conv_, grid_, block_pixels)),
        windows_(conv_, block_lines_, grid_.workers, workspace),
        lines_(workspace.reserve<int64_t>(block_lines_, grid_.workers)),
        packed_(workspace.reserve(block_lines_ * conv_.y.w * round_up(conv_.filters, width_),
                                  grid_.workers)),
        sums_(workspace.reserve(conv_.filter_size() * pitch_, grid_.row_parts)) {
    for (int64_t u = 0; u < conv_.size[0]; ++u) {
      for (int64_t k = 0; k < conv_.size[1] * conv_.channels; ++k)
        element_offsets_.push_back(u * windows_.row_step() + k);
    }
  }

  void run(const Launch& launch) const {
    grid_.run([&](int64_t worker, int64_t row_part, int64_t column_part) {
      const Range filters = part_of(conv_.filters, column_part, grid_.column_parts, width_);
      for (int64_t group = 0; group < conv_.groups; ++group) {
        Destination sums{sums_.of(launch, row_part) + group * conv_.filters + filters.begin};
        for_blocks(part_of(conv_.y.n * conv_.y.h, row_part, grid_.row_parts), block_lines_, 1,
                   [&](Range lines) {
                     add_lines(launch, worker, group, lines, filters, sums);
                     sums.addend = sums.data;
                   });
      }
    });
    add_parts(launch);
  }

 private:
  static constexpr int64_t block_pixels = 192;

  void add_lines(const Launch& launch, int64_t worker, int64_t group, Range lines, Range filters,
                 const Destination& sums) const {
    int64_t* line_offsets = lines_.of(launch, worker);
    const int64_t pixels = length_of(lines) * conv_.y.w;
    const WritablePanels dy = dense_panels(packed_.of(launch, worker), pixels, width_);
    routines().pack(Matrix{operand(launch, 0), conv_.y.c, 1}.from(
                        lines.begin * conv_.y.w, group * conv_.filters + filters.begin),
                    pixels, length_of(filters), dy);
    routines().multiply(
        {.rows = conv_.filter_size(),
         .columns = length_of(filters),
         .left = windows_.prepare(launch, operand(launch, 1), worker, group, lines, line_offsets),
         .left_rows = {.list = element_offsets_.data()},
         .run_length = conv_.y.w,
         .left_step = windows_.window_step(),
         .runs = length_of(lines),
         .left_runs = {.list = line_offsets},
         .right = dy,
         .result = sums,
         .result_rows = {pitch_}});
  }

  /// The sums have a row for each element, and the gradient a row for each filter.
  void add_parts(const Launch& launch) const {
    constexpr int64_t block = 16;
    const int64_t elements = conv_.filter_size();
    auto* dw = static_cast<float*>(launch.outputs[0]);
    parallel_for(ceil_div(elements, block), block * pitch_ * grid_.row_parts,
                 [&](int64_t begin, int64_t end) {
                   for (int64_t first = begin * block; first < end * block; first += block) {
                     const int64_t count = std::min(block, elements - first);
                     float* total = sums_.of(launch) + first * pitch_;
                     for (int64_t part = 1; part < grid_.row_parts; ++part) {
                       routines().deliver({sums_.of(launch, part) + first * pitch_, pitch_, 1},
                                          count, conv_.y.c, {total, total}, pitch_);
                     }
                     for (int64_t filter = 0; filter < conv_.y.c; ++filter) {
                       for (int64_t k = 0; k < count; ++k)
                         dw[filter * elements + first + k] = total[k * pitch_ + filter];
                     }
                   }
                 });
  }

  ConvSizes conv_;
  int64_t width_, pitch_;
  Grid grid_;
  int64_t block_lines_;
  Windows windows_;
  OffsetRegion lines_;
  FloatRegion packed_, sums_;
  std::vector<int64_t> element_offsets_;
};

}  // namespace

Kernel direct_weight_grad(const KernelRequest& request) {
  return kernel_of<DirectWeightGrad>("direct", request);
}

}  // namespace convoy::detail::cpu
