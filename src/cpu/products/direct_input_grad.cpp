// The input's gradient by scattering: each pixel of dy, times a row of the filters, is added to a
// row of its window. No product is wasted on padding or on the gaps of a stride.
//
// A worker owns some rows of dx, and sums them in a padded copy of its own. Where a picture is
// split, the windows that straddle the cut are computed on both sides.
#include "cpu/products/windows.hpp"

namespace convoy::detail::cpu {
namespace {

class DirectInputGrad {
 public:
  Workspace workspace;

  explicit DirectInputGrad(const KernelRequest& request)
      : product_(*request.op.as<Product>()),
        conv_(request),
        columns_(conv_.size[1] * conv_.channels),
        width_(panel_width(columns_)),
        packed_size_(conv_.filters * round_up(columns_, width_)),
        row_step_((conv_.x.w + 2 * conv_.window.padding[1]) * conv_.channels),
        filters_(request, conv_.groups * conv_.size[0] * packed_size_, workspace,
                 [this](const float* w, float* to) { pack(w, to); }) {
    const int64_t all_rows = conv_.x.n * conv_.x.h;
    const int64_t workers =
        std::min(workers_for(conv_.multiplications()), ceil_div(all_rows, 2 * conv_.size[0]));
    const int64_t block_rows = std::min(choose_block_rows(), all_rows);
    // Whole pictures, where there are enough to go round.
    unit_ = block_rows < conv_.x.h || conv_.x.n < 4 * workers ? 1 : conv_.x.h;
    grid_ = {workers, 1, workers};
    grid_.cut_rows(all_rows / unit_, block_rows / unit_);
    const int64_t rows = block_rows + pictures_in(block_rows, conv_.x.h) * 2 * margin();
    sums_ = workspace.reserve(rows * row_step_, grid_.workers);
    sources_ = workspace.reserve<int64_t>(rows * conv_.y.w, grid_.workers);
    targets_ = workspace.reserve<int64_t>(rows * conv_.y.w, grid_.workers);
  }

  void run(const Launch& launch) const {
    const float* packed = filters_.get(launch);
    grid_.run([&](int64_t worker, int64_t part, int64_t) {
      const Range rows = part_of(conv_.x.n * conv_.x.h, part, grid_.row_parts, unit_);
      for (int64_t group = 0; group < conv_.groups; ++group) {
        scatter(launch, packed, worker, group, rows);
        deliver(launch, worker, group, rows);
      }
    });
  }

 private:
  /// How far a window that touches a row can reach beyond it.
  [[nodiscard]] int64_t margin() const { return conv_.size[0] - 1; }

  [[nodiscard]] int64_t choose_block_rows() const {
    constexpr int64_t most_floats = 128 << 10;
    constexpr int64_t enough_pixels = 192;
    const int64_t fitting = std::max(most_floats / row_step_, 8 * conv_.size[0]);
    if (fitting < conv_.x.h) return fitting;
    return conv_.x.h *
           std::min(fitting / conv_.x.h, ceil_div(enough_pixels, conv_.y.h * conv_.y.w));
  }

  template <class Float>
  [[nodiscard]] PanelsOf<Float> panels_of(Float* packed, int64_t group, int64_t u) const {
    return dense_panels(packed + (group * conv_.size[0] + u) * packed_size_, conv_.filters, width_);
  }

  void pack(const float* w, float* to) const {
    const Matrix all{w, conv_.filter_size(), 1};
    for_each_panel(conv_.groups * conv_.size[0], conv_.filters, columns_, panel_width(columns_),
                   [&](int64_t i, Range columns) {
                     const auto [group, u] = std::div(i, conv_.size[0]);
                     routines().pack(all.from(group * conv_.filters, u * columns_ + columns.begin),
                                     conv_.filters, length_of(columns),
                                     panels_of(to, group, u).from(0, columns.begin));
                   });
  }

  /// The rows of dy whose windows touch these rows of dx.
  [[nodiscard]] Range touching(Range rows) const {
    const int64_t stride = conv_.window.stride[0];
    const int64_t padding = conv_.window.padding[0];
    return {ceil_div(std::max<int64_t>(rows.begin + padding - margin(), 0), stride),
            std::min(ceil_div(rows.end + padding, stride), conv_.y.h)};
  }

  void scatter(const Launch& launch, const float* packed, int64_t worker, int64_t group,
               Range block) const {
    int64_t* sources = sources_.of(launch, worker);
    int64_t* targets = targets_.of(launch, worker);
    int64_t pixels = 0;
    int64_t used_rows = 0;
    for_each_picture(block, conv_.x.h, [&](int64_t sample, Range rows) {
      const Range places = touching(rows);
      // Down the columns, so that one pixel need not wait for its neighbour's sums.
      for (int64_t q = 0; q < conv_.y.w; ++q) {
        for (int64_t p = places.begin; p < places.end; ++p, ++pixels) {
          const int64_t row = used_rows + margin() + conv_.window.source(0, p, 0) - rows.begin;
          sources[pixels] = conv_.y.index(sample, group * conv_.filters, p, q);
          targets[pixels] = row * row_step_ + q * conv_.window.stride[1] * conv_.channels;
        }
      }
      used_rows += length_of(rows) + 2 * margin();
    });
    float* sums = sums_.of(launch, worker);
    std::fill_n(sums, used_rows * row_step_, 0.0F);
    for (int64_t u = 0; u < conv_.size[0] && pixels > 0; ++u) {
      const Panels filters = panels_of(packed, group, u);
      routines().multiply({.rows = pixels,
                           .columns = columns_,
                           .left = operand(launch, 0),
                           .left_rows = {.list = sources},
                           .run_length = conv_.filters,
                           .right = filters,
                           .result = {sums + u * row_step_, sums + u * row_step_},
                           .result_rows = {.list = targets}});
    }
  }

  void deliver(const Launch& launch, int64_t worker, int64_t group, Range block) const {
    const Destination dx = destination_of(product_, launch);
    const float* sums = sums_.of(launch, worker) + conv_.window.padding[1] * conv_.channels;
    int64_t used_rows = 0;
    for_each_picture(block, conv_.x.h, [&](int64_t sample, Range rows) {
      for (int64_t row = rows.begin; row < rows.end; ++row) {
        routines().deliver(
            {sums + (used_rows + margin() + row - rows.begin) * row_step_, conv_.channels, 1},
            conv_.x.w, conv_.channels,
            dx.from(conv_.x.index(sample, 0, row, 0), group * conv_.channels), conv_.x.c);
      }
      used_rows += length_of(rows) + 2 * margin();
    });
  }

  Product product_;
  ConvSizes conv_;
  int64_t columns_, width_, packed_size_, row_step_;
  Grid grid_;
  int64_t unit_ = 1;
  PackedWeights filters_;
  FloatRegion sums_;
  OffsetRegion sources_, targets_;
};

}  // namespace

Kernel direct_input_grad(const KernelRequest& request) {
  return kernel_of<DirectInputGrad>("direct", request);
}

}  // namespace convoy::detail::cpu
