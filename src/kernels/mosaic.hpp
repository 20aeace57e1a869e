#pragma once

#include <cmath>
#include <numbers>

#include "graph/philox.hpp"
#include "graph/pixel.hpp"
#include "kernels/call.hpp"
#include "ops/detection.hpp"

namespace convoy::detail {

/// Where one sample's window lies on its sheet. Pictures and boxes both follow from it.
struct SheetView {
  struct Place {
    double x, y;
  };

  /// How many pictures the sheet has along each side.
  int64_t across;
  /// The window's middle, on the sheet and in itself.
  Place centre, middle;
  /// A step to the right in the window, unmirrored, is this step on the sheet.
  double cosine, sine;
  double mirror;

  CONVOY_HOST_DEVICE static SheetView of(const Mosaic& op, const int64_t* clock, int64_t sample,
                                         int64_t height, int64_t width) {
    const Words draw = Draws::at(clock, op.stream).words(op.first + sample);
    const auto either_way = [&](int k) { return 2.0 * unit_interval(draw[k]) - 1; };
    const int64_t across = clock[1] < op.until ? 2 : 1;
    const double least = std::log(op.least_zoom), most = std::log(op.most_zoom);
    const double step = std::exp(-(least + (most - least) * unit_interval(draw[0])) * across / 2);
    const double angle = op.degrees * std::numbers::pi / 180 * either_way(1);
    // An unzoomed window lies anywhere within the sheet. A zoomed one may stray a little.
    const double straying = op.least_zoom < op.most_zoom ? 0.05 : 0;
    const auto centre_along = [&](int64_t side, int64_t window, int k) {
      const double slack = std::max<int64_t>(across * side - window, 0) / 2.0 + straying * window;
      return across * side / 2.0 + slack * either_way(k);
    };
    return {across,
            {centre_along(width, op.window[1], 3), centre_along(height, op.window[0], 2)},
            {op.window[1] / 2.0, op.window[0] / 2.0},
            step * std::cos(angle),
            step * std::sin(angle),
            op.flip && draw[0] % 2 == 1 ? -1.0 : 1.0};
  }

  [[nodiscard]] CONVOY_HOST_DEVICE Place on_sheet(Place seen) const {
    const double x = mirror * (seen.x - middle.x), y = seen.y - middle.y;
    return {centre.x + cosine * x - sine * y, centre.y + sine * x + cosine * y};
  }

  /// The upright box around one of the sheet's, as the window shows it.
  [[nodiscard]] CONVOY_HOST_DEVICE BoxOf<double> in_window(const BoxOf<double>& box) const {
    const double squared = cosine * cosine + sine * sine;
    const double c = cosine / squared, s = sine / squared;
    const double dx = box.centre_x() - centre.x, dy = box.centre_y() - centre.y;
    const double x = middle.x + mirror * (c * dx + s * dy), y = middle.y + c * dy - s * dx;
    const double half_width = (std::fabs(c) * box.width() + std::fabs(s) * box.height()) / 2;
    const double half_height = (std::fabs(s) * box.width() + std::fabs(c) * box.height()) / 2;
    return {x - half_width, y - half_height, x + half_width, y + half_height};
  }
};

/// The sample that fills a cell of another's sheet. Groups of four are those of the whole batch,
/// unless a rank has only a part of one.
CONVOY_HOST_DEVICE inline int64_t sample_in_cell(const Mosaic& op, int64_t sample, int64_t cell,
                                                 int64_t count) {
  return (((op.first + sample) ^ cell) - op.first + Mosaic::cells * count) % count;
}

template <class Loops, class Pixel>
void mosaic_pictures(const Mosaic& op, const Call& call) {
  const auto x = call.input_planes<Pixel>(0);
  const auto* clock = call.input<int64_t>(1);
  const auto y = call.output_planes<Pixel>();
  // The pixels of a run share the cost of the view.
  constexpr int64_t run = 16;
  const auto fill_run = [=] CONVOY_DEVICE(Site at) {
    const SheetView view = SheetView::of(op, clock, at.n, x.h, x.w);
    std::array<const Pixel*, Mosaic::cells> pictures{};
    for (int64_t cell = 0; cell < Mosaic::cells; ++cell)
      pictures[cell] = x.data + x.index(sample_in_cell(op, at.n, cell, x.n), 0, 0, 0);
    const auto pixel_at = [&](int64_t i, int64_t j) -> const Pixel* {
      if (i < 0 || j < 0 || i >= view.across * x.h || j >= view.across * x.w) return nullptr;
      const int64_t down = i >= x.h ? 1 : 0, right = j >= x.w ? 1 : 0;
      return pictures[2 * down + right] + x.index(0, 0, i - down * x.h, j - right * x.w);
    };
    for (int64_t j = at.j * run; j < std::min((at.j + 1) * run, y.w); ++j) {
      const auto [across, down] = view.on_sheet({j + 0.5, at.i + 0.5});
      const double row = std::floor(down - 0.5), column = std::floor(across - 0.5);
      const auto lower = static_cast<float>(down - 0.5 - row);
      const auto further = static_cast<float>(across - 0.5 - column);
      const auto top = static_cast<int64_t>(row), left = static_cast<int64_t>(column);
      const std::array taps{pixel_at(top, left), pixel_at(top, left + 1), pixel_at(top + 1, left),
                            pixel_at(top + 1, left + 1)};
      for (int64_t c = 0; c < x.c; ++c) {
        const auto level = [&](int k) { return taps[k] ? static_cast<float>(taps[k][c]) : 0; };
        const auto along = [&](int k) { return (1 - further) * level(k) + further * level(k + 1); };
        y.data[y.index(at.n, c, at.i, j)] =
            to_pixel<Pixel>((1 - lower) * along(0) + lower * along(2));
      }
    }
  };
  Loops::for_each(call, Extents{y.n, 1, y.h, ceil_div(y.w, run)}, fill_run, 32 * run);
}

template <class Loops>
void run_plain(const MosaicPictures& op, const Call& call) {
  visit_depth(call.input_types[0].dtype, [&]<class Pixel>(std::type_identity<Pixel>) {
    mosaic_pictures<Loops, Pixel>(op, call);
  });
}

template <class Loops, class T>
void run_plain(const MosaicBoxes& op, const Call& call) {
  const T* table = call.input<T>(0);
  const auto* spans = call.input<int64_t>(1);
  const auto* clock = call.input<int64_t>(2);
  T* y = call.output<T>();
  const int64_t count = call.output_types[0].dim(0);
  const auto move_box = [=] CONVOY_DEVICE(Site at) {
    T* moved = y + at.index * TrueBoxRow::width;
    for (int k = 0; k < TrueBoxRow::width; ++k) moved[k] = T(k == TrueBoxRow::label ? -1 : 0);
    const int64_t* span = spans + 2 * sample_in_cell(op, at.n, at.i, count);
    if (at.j >= span[1]) return;
    const SheetView view = SheetView::of(op, clock, at.n, op.frame[0], op.frame[1]);
    if (at.i >= view.across * view.across) return;

    const T* row = table + (span[0] + at.j) * TrueBoxRow::width;
    const auto own = BoxOf<double>::at(row);
    const int64_t right = at.i % 2 * op.frame[1], down = at.i / 2 * op.frame[0];
    const BoxOf<double> whole =
        view.in_window({own.left + right, own.top + down, own.right + right, own.bottom + down});
    const BoxOf<double> seen = whole.within({0, 0, 2 * view.middle.x, 2 * view.middle.y});
    const bool is_crowd = row[TrueBoxRow::is_crowd] > 0;
    // A box that is larger than the window counts as seen if it fills that.
    const double all = std::min(whole.area(), 4 * view.middle.x * view.middle.y);
    if (seen.area() <= (is_crowd ? 0 : MosaicBoxes::least_share * all)) return;
    const std::array sides{seen.left, seen.top, seen.right, seen.bottom};
    for (int k = 0; k < TrueBoxRow::width; ++k) moved[k] = k < 4 ? convert<T>(sides[k]) : row[k];
  };
  Loops::for_each(call, Extents{count, 1, Mosaic::cells, op.slots}, move_box, 64);
}

}  // namespace convoy::detail
