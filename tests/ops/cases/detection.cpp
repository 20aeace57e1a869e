// The operators of a detector's training step.
#include "ops/detection.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>

#include "graph/philox.hpp"
#include "graph/trace.hpp"
#include "ops/cases/case.hpp"

namespace convoy::test {
namespace {

using namespace detail;
using Place = std::complex<double>;
using Corners = std::array<double, 4>;

/// Of six pictures of 5x7, so that one group has only two.
struct SheetWindow {
  static constexpr int64_t samples = 6, height = 5, width = 7;
  static constexpr Mosaic op{{4, 6}, 0.5, 2, 30, true, 4, 1};

  SheetWindow(int64_t sample, int64_t step) : sample(sample), across(step < op.until ? 2 : 1) {
    const Words draw = Draws{7, static_cast<uint64_t>(step), 1}.words(sample);
    const auto signed_draw = [&](int k) { return 2.0 * unit_interval(draw[k]) - 1; };
    const Place sheet(across * width, across * height);
    turn = std::polar(std::pow(2, -signed_draw(0) * across / 2),
                      signed_draw(1) * std::numbers::pi / 6);
    centre = sheet / 2.0 + Place(((sheet.real() - 6) / 2 + 0.3) * signed_draw(3),
                                 ((sheet.imag() - 4) / 2 + 0.2) * signed_draw(2));
    is_mirrored = draw[0] % 2 == 1;
  }

  [[nodiscard]] Place mirrored(Place place) const {
    return is_mirrored ? -std::conj(place) : place;
  }
  [[nodiscard]] Place source(Place seen) const {
    return centre + turn * mirrored(seen - Place(3, 2));
  }
  [[nodiscard]] Place seen(Place source) const {
    return mirrored((source - centre) / turn) + Place(3, 2);
  }
  [[nodiscard]] int64_t member(int64_t cell) const { return (sample ^ cell) % samples; }

  int64_t sample, across;
  Place centre, turn;
  bool is_mirrored;
};

double mosaic_level(const Array& pictures, const SheetWindow& window, int64_t c, Place seen) {
  const Place source = window.source(seen);
  const auto tent = [](double offset) { return std::max(1 - std::abs(offset), 0.0); };
  double level = 0;
  for (int64_t i = 0; i < 5 * window.across; ++i) {
    for (int64_t j = 0; j < 7 * window.across; ++j) {
      level += tent(i + 0.5 - source.imag()) * tent(j + 0.5 - source.real()) *
               pictures[{window.member(i / 5 * 2 + j / 7), c, i % 5, j % 7}];
    }
  }
  return std::round(level);
}

double area_within(const Corners& a, const Corners& b) {
  return std::max(std::min(a[2], b[2]) - std::max(a[0], b[0]), 0.0) *
         std::max(std::min(a[3], b[3]) - std::max(a[1], b[1]), 0.0);
}

Array mosaic_boxes_of(const Array& table, const Array& spans, int64_t step) {
  Array moved = generate({6, 8, 6}, [](const Index& at) { return at[2] == 4 ? -1 : 0; });
  for_each_index({6, 4, 2}, [&](const Index& at) {
    const SheetWindow window(at[0], step);
    const int64_t cell = at[1], member = window.member(cell), down = cell / 2;
    if (cell >= window.across * window.across || at[2] >= std::llround(spans[{member, 1}])) return;
    const int64_t row = std::llround(spans[{member, 0}]) + at[2];
    Corners hull{INFINITY, INFINITY, -INFINITY, -INFINITY};
    for (const int64_t x : {0, 2}) {
      for (const int64_t y : {1, 3}) {
        const Place corner =
            window.seen({table[{row, x}] + 7 * (cell % 2), table[{row, y}] + 5 * down});
        hull = {std::min(hull[0], corner.real()), std::min(hull[1], corner.imag()),
                std::max(hull[2], corner.real()), std::max(hull[3], corner.imag())};
      }
    }
    const double least = table[{row, 5}] > 0 ? 0 : std::min(area_within(hull, hull), 24.0) / 4;
    if (area_within(hull, {0, 0, 6, 4}) <= least) return;
    for (int64_t k = 0; k < 6; ++k) {
      moved[{at[0], 2 * cell + at[2], k}] =
          k < 4 ? std::clamp(hull.at(k), 0.0, k % 2 == 0 ? 6.0 : 4.0) : table[{row, k}];
    }
  });
  return moved;
}

void add_mosaics(Cases& cases) {
  const Input table = data({7, 6}).fixed().with({0,   0, 7, 5, 0, 0, 1, 1, 3, 4, 1,   0,   4, 0,
                                                 6.5, 2, 2, 0, 2, 2, 7, 5, 1, 1, 0.5, 3,   2, 5,
                                                 0,   0, 3, 1, 4, 2, 2, 0, 5, 2, 7,   4.5, 1, 0});
  const Input spans = integers({6, 2}, 0).with({0, 2, 2, 1, 3, 0, 3, 2, 5, 2, 1, 1});
  for (const int64_t step : {3, 4}) {
    const std::string phase = step < SheetWindow::op.until ? "" : "_of_one";
    cases.push_back(
        {"mosaic_pictures" + phase,
         {integers({6, 3, 5, 7}, 256, DType::u8), clock_at(step)},
         RUN(apply_op(MosaicPictures{SheetWindow::op}, x[0], x[1])),
         REFERENCE(generate4({6, 3, 4, 6}, [&](int64_t n, int64_t c, int64_t i, int64_t j) {
           return mosaic_level(x[0], {n, step}, c, {j + 0.5, i + 0.5});
         }))});
    cases.push_back({"mosaic_boxes" + phase,
                     {table, spans, clock_at(step)},
                     RUN(apply_op(MosaicBoxes{SheetWindow::op, {5, 7}, 2}, x[0], x[1], x[2])),
                     REFERENCE(mosaic_boxes_of(x[0], x[1], step))});
  }
}

/// The x, y and stride of each point of a frame of 64x96.
std::vector<std::array<double, 3>> points_of_frame() {
  std::vector<std::array<double, 3>> points;
  for (const int stride : {8, 16, 32}) {
    for (int y = stride / 2; y < 64; y += stride) {
      for (int x = stride / 2; x < 96; x += stride)
        points.push_back({1.0 * x, 1.0 * y, 1.0 * stride});
    }
  }
  return points;
}

/// `at` is a sample and a point.
double class_cost(const Array& logits, const Index& at, int64_t label, double overlap) {
  double cost = 0;
  for (int64_t k = 0; k < logits.dim(1); ++k) {
    const double guess = 1 / (1 + std::exp(-logits[{at[0], k, at[1], 0}])),
                 wanted = k == label ? overlap : 0;
    cost -= std::pow(wanted - guess, 2) *
            (wanted * std::log(guess) + (1 - wanted) * std::log(1 - guess));
  }
  return cost;
}

/// Tries every pair of a box and a point.
Array assignment_of(const Array& found, const Array& logits, const Array& truths) {
  const auto points = points_of_frame();
  const int64_t count = std::ssize(points);
  Array targets = generate({2, 6, count, 1}, [](const Index& at) { return at[1] == 5 ? -1 : 0; });
  Array least = generate({2, count}, [](const Index&) { return INFINITY; });
  for_each_index({2, truths.dim(1)}, [&](const Index& at) {
    const int64_t n = at[0], label = std::llround(truths[{n, at[1], 4}]);
    if (label < 0) return;
    Corners box{};
    for (int64_t k = 0; k < 4; ++k) box.at(k) = truths[{n, at[1], k}];
    const bool is_crowd = truths[{n, at[1], 5}] > 0;
    std::vector<std::tuple<double, int64_t, double>> costs;
    std::vector<double> overlaps;
    for (int64_t p = 0; p < count; ++p) {
      const auto [x, y, stride] = points[p];
      const bool is_inside = x > box[0] && x < box[2] && y > box[1] && y < box[3];
      if (is_crowd && is_inside && std::isinf(least[{n, p}])) {
        targets[{n, 4, p, 0}] = -1;
        targets[{n, 5, p, 0}] = label;
      }
      const Place point = Place(x, y) / stride,
                  centre = Place(box[0] + box[2], box[1] + box[3]) / (2 * stride);
      const bool is_in_reach =
          std::abs(std::floor(point.real()) - std::floor(centre.real())) <= 3 &&
          std::abs(std::floor(point.imag()) - std::floor(centre.imag())) <= 3;
      if (is_crowd || !is_in_reach || !(is_inside || std::abs(point - centre) < 1)) continue;
      const Corners own{found[{n, 0, p, 0}], found[{n, 1, p, 0}], found[{n, 2, p, 0}],
                        found[{n, 3, p, 0}]};
      const double common = area_within(own, box);
      const double overlap = common / (area_within(own, own) + area_within(box, box) - common);
      const double cost = std::pow(10, std::abs(point - centre) - 3) -
                          3 * std::log(overlap + 1e-7) + class_cost(logits, {n, p}, label, overlap);
      costs.emplace_back(cost, p, overlap);
      overlaps.push_back(overlap);
    }
    std::ranges::sort(costs);
    std::ranges::sort(overlaps, std::greater());
    overlaps.resize(13);
    costs.resize(
        is_crowd ? 0
                 : std::max<size_t>(
                       std::llround(std::floor(std::reduce(overlaps.begin(), overlaps.end()))), 1));
    for (const auto& [cost, p, overlap] : costs) {
      if (cost >= least[{n, p}]) continue;
      least[{n, p}] = cost;
      for (int64_t k = 0; k < 4; ++k) targets[{n, k, p, 0}] = box.at(k);
      targets[{n, 4, p, 0}] = overlap;
      targets[{n, 5, p, 0}] = label;
    }
  });
  return targets;
}

void add_assignment(Cases& cases) {
  const auto points = points_of_frame();
  const int64_t count = std::ssize(points);
  // Whole numbers, which every type holds.
  const Array found = generate4({2, 4, count, 1}, [&](int64_t n, int64_t k, int64_t p, int64_t) {
    const double reach = points[p][2] / 2 + 3 + (7 * p + 5 * k + 3 * n) % 11;
    return points[p].at(k % 2) + (k < 2 ? -reach : reach);
  });
  // Boxes that compete, a tiny one, one of the whole frame, crowds, and padding.
  const Input truths = data({2, 5, 6}).fixed().with(
      {10, 8,  41, 37, 0,  0,  14, 11, 43, 39, 2,  0,  0,  0,  0, 0, -1, 0, 70, 50,
       73, 52, 1,  0,  30, 0,  96, 64, 1,  1,  0,  0,  50, 30, 2, 1, 0,  0, 96, 64,
       1,  0,  60, 21, 91, 64, 0,  0,  3,  5,  24, 22, 2,  0,  0, 0, 0,  0, -1, 0});
  const std::vector<Input> inputs{data(found.shape).fixed().with(found.values),
                                  data({2, 3, count, 1}, -4, 2).fixed(), truths};
  cases.push_back({"assign_points", inputs, RUN(apply_all(AssignPoints{{64, 96}}, x).front()),
                   REFERENCE(assignment_of(x[0], x[1], x[2]))});
  // Beside the boxes' numbers, an error in the others would be within the tolerance.
  cases.push_back(
      {"assign_points_quality", inputs,
       RUN(slice(apply_all(AssignPoints{{64, 96}}, x).front(), 1, 4)), [=](const Arrays& x) {
         const Array all = assignment_of(x[0], x[1], x[2]);
         return generate4({2, 2, count, 1}, [&](int64_t n, int64_t k, int64_t p, int64_t) {
           return all[{n, 4 + k, p, 0}];
         });
       }});
}

const CaseFamily mosaics(add_mosaics);
const CaseFamily assignment(add_assignment);

}  // namespace
}  // namespace convoy::test
