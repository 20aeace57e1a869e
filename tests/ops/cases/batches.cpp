// The operators that make a batch: sampling, patches, augmentation and normalization.
#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>

#include "graph/trace.hpp"
#include "ops/augment.hpp"
#include "ops/cases/case.hpp"
#include "ops/cases/references.hpp"
#include "ops/sampling.hpp"

namespace convoy::test {
namespace {

using namespace detail;

void add_sampling(Cases& cases) {
  cases.push_back({"sample_order",
                   {clock_at(14)},
                   [](const Tensors& x) { return apply_op(SampleOrder{100, 30, 5}, x[0]); },
                   [](const Arrays&) {
                     // Step 14 is the third batch of the fifth epoch.
                     const Words key = Draws{7, 4, 5}.words(0);
                     return generate({30},
                                     [&](const Index& k) { return permuted(60 + k[0], 100, key); });
                   }});
  cases.push_back({"take_rows",
                   {data({5, 3, 2, 4}).fixed(), integers({7}, 5)},
                   [](const Tensors& x) { return apply_op(TakeRows{}, x[0], x[1]); },
                   [](const Arrays& x) {
                     return generate4({7, 3, 2, 4},
                                      [&](int64_t n, int64_t c, int64_t i, int64_t j) {
                                        return x[0][{std::llround(x[1].values[n]), c, i, j}];
                                      });
                   },
                   "a[b]"});
  cases.push_back(
      {"shift_and_flip",
       {integers({9, 3, 5, 6}, 256, DType::u8), clock_at(3)},
       [](const Tensors& x) { return apply_op(ShiftAndFlip{2, true, 1}, x[0], x[1]); },
       [](const Arrays& x) {
         return generate4(x[0].shape, [&](int64_t n, int64_t c, int64_t i, int64_t j) {
           const Words draw = Draws{7, 3, 1}.words(n);
           const int64_t row = i + below(draw[0], 5) - 2;
           const int64_t column = (draw[2] % 2 == 1 ? 5 - j : j) + below(draw[1], 5) - 2;
           return x[0][{n, c, std::clamp<int64_t>(row, 0, 4), std::clamp<int64_t>(column, 0, 5)}];
         });
       }});
  for (const auto& [dtype, white] : {std::pair{DType::u8, 255.0}, {DType::u16, 65535.0}}) {
    cases.push_back({"normalize_" + std::string(to_string(dtype)),
                     {integers({2, 3, 4, 5}, white + 1, dtype), parameter({3}, 0, 1).fixed(),
                      parameter({3}, 0.2, 1).fixed()},
                     [](const Tensors& x) { return apply_all(NormalizePixels{}, x).front(); },
                     [white = white](const Arrays& x) {
                       return generate(x[0].shape, [&](const Index& at) {
                         return (x[0][at] / white - x[1].values[at[1]]) / x[2].values[at[1]];
                       });
                     }});
  }
}

double uniform_draw(int64_t sample, int k) {
  return unit_interval(Draws{7, 3, 1}.words(sample)[k]);
}

/// The place in the picture that a pixel of a resized crop shows.
double crop_source(int64_t sample, int axis, int64_t place, int64_t extent) {
  const double area = 0.3 + 0.7 * uniform_draw(sample, 0);
  const double lean = 2 * uniform_draw(sample, 1) - 1;
  const double shape = std::pow(1 + std::abs(lean) / 3, (lean > 0) == (axis == 1) ? 1 : -1);
  const double part = std::min(std::sqrt(area * shape), 1.0);
  const double start = uniform_draw(sample, 2 + axis) * (1 - part) * extent;
  return std::clamp(start + (place + 0.5) * part - 0.5, 0.0, extent - 1.0);
}

void add_patches(Cases& cases) {
  // Pictures of 8x6 and of 2x9.
  const Input catalogue = integers({2, 3}, 0).with({0, 8, 6, 48, 2, 9});
  cases.push_back(
      {"take_patches",
       {integers({66, 2}, 60000, DType::u16), catalogue, integers({5}, 0).with({1, 0, 0, 1, 0}),
        clock_at(3)},
       RUN(apply_all(TakePatches{{4, 2}, 3, 2, 1}, x).front()),
       REFERENCE(generate4({15, 2, 4, 2}, [&](int64_t n, int64_t c, int64_t i, int64_t j) {
         const Words draw = Draws{7, 3, 1}.words(n);
         if (x[2].values[n / 3] == 1)
           return x[0][{48 + std::min<int64_t>(i, 1) * 9 + 2 * below(draw[1], 4) + j, c}];
         return x[0][{(2 * below(draw[0], 3) + i) * 6 + 2 * below(draw[1], 3) + j, c}];
       }))});
}

void add_augmentation(Cases& cases) {
  const Input pictures = integers({9, 3, 5, 6}, 256, DType::u8);
  cases.push_back({"resized_crop_nearest",
                   {pictures, clock_at(3)},
                   RUN(apply_op(ResizedCrop{0.3, true, 1}, x[0], x[1])),
                   REFERENCE(generate4(x[0].shape, [&](int64_t n, int64_t c, int64_t i, int64_t j) {
                     return x[0][{n, c, std::llround(crop_source(n, 0, i, 5)),
                                  std::llround(crop_source(n, 1, j, 6))}];
                   }))});
  cases.push_back({"cutout",
                   {data({9, 3, 5, 6}).fixed(), clock_at(3)},
                   RUN(apply_op(Cutout{3, 1}, x[0], x[1])),
                   REFERENCE(generate4(x[0].shape, [&](int64_t n, int64_t c, int64_t i, int64_t j) {
                     const Words draw = Draws{7, 3, 1}.words(n);
                     const bool is_near = std::abs(i - below(draw[0], 5)) <= 1 &&
                                          std::abs(j - below(draw[1], 6)) <= 1;
                     return is_near ? 0 : x[0][{n, c, i, j}];
                   }))});
  cases.push_back({"jitter_colours",
                   {pictures, clock_at(3)},
                   RUN(apply_op(JitterColours{0.5, 0.4, 1}, x[0], x[1])),
                   REFERENCE(generate4(x[0].shape, [&](int64_t n, int64_t c, int64_t i, int64_t j) {
                     const auto level = [&](int64_t channel) { return x[0][{n, channel, i, j}]; };
                     const double grey = 0.299 * level(0) + 0.587 * level(1) + 0.114 * level(2);
                     const double saturated = std::lerp(grey, level(c), 0.5 + uniform_draw(n, 0));
                     const double contrasted = std::lerp(102, saturated, 0.5 + uniform_draw(n, 1));
                     return std::round(
                         std::clamp(contrasted * (0.5 + uniform_draw(n, 2)), 0.0, 255.0));
                   }))});
  cases.push_back({"resized_crop",
                   {pictures, clock_at(3)},
                   RUN(apply_op(ResizedCrop{0.3, false, 1}, x[0], x[1])),
                   REFERENCE(generate4(x[0].shape, [&](int64_t n, int64_t c, int64_t i, int64_t j) {
                     const auto tent = [](double offset) {
                       return std::max(1 - std::abs(offset), 0.0);
                     };
                     double level = 0;
                     for (int64_t k = 0; k < 30; ++k) {
                       const int64_t row = k / 6;
                       level += tent(crop_source(n, 0, i, 5) - row) *
                                tent(crop_source(n, 1, j, 6) - k % 6) * x[0][{n, c, row, k % 6}];
                     }
                     return std::round(level);
                   }))});
}

/// The place in a picture of 5x11 that a pixel of its view shows, as column + row i.
std::complex<double> view_source(int64_t sample, int64_t i, int64_t j) {
  const double side = 1 / (0.4 * std::pow(2 / 0.4, uniform_draw(sample, 0)));
  const double angle = (2 * uniform_draw(sample, 1) - 1) * std::numbers::pi / 3;
  const std::complex<double> middle(5, 2);
  const std::complex<double> slack((uniform_draw(sample, 3) - 0.5) * 11,
                                   (uniform_draw(sample, 2) - 0.5) * 5);
  return middle + (1 - side) * slack +
         std::polar(side, angle) * (std::complex<double>(j, i) - middle);
}

void add_views(Cases& cases) {
  cases.push_back({"zoom_and_rotate_mask",
                   {integers({9, 1, 5, 11}, 200, DType::u8), clock_at(3)},
                   RUN(apply_op(ZoomAndRotate{0.4, 2, 60, 255, 1}, x[0], x[1])),
                   REFERENCE(generate4(x[0].shape, [&](int64_t n, int64_t c, int64_t i, int64_t j) {
                     const int64_t row = std::llround(view_source(n, i, j).imag());
                     const int64_t column = std::llround(view_source(n, i, j).real());
                     const bool is_inside = row >= 0 && row < 5 && column >= 0 && column < 11;
                     return is_inside ? x[0][{n, c, row, column}] : 255;
                   }))});
  cases.push_back(
      {"zoom_and_rotate",
       {integers({9, 3, 5, 11}, 256, DType::u8), clock_at(3)},
       RUN(apply_op(ZoomAndRotate{0.4, 2, 60, {}, 1}, x[0], x[1])),
       REFERENCE(generate4(x[0].shape, [&](int64_t n, int64_t c, int64_t i, int64_t j) {
         const auto share = [](double place, int64_t pixel, double extent) {
           const double mirrored = std::abs(std::remainder(place + 0.5, 2 * extent)) - 0.5;
           return std::max(1 - std::abs(std::clamp(mirrored, 0.0, extent - 1) - pixel), 0.0);
         };
         const std::complex<double> source = view_source(n, i, j);
         double level = 0;
         for (int64_t k = 0; k < 55; ++k) {
           const int64_t row = k / 11;
           level += share(source.imag(), row, 5) * share(source.real(), k % 11, 11) *
                    x[0][{n, c, row, k % 11}];
         }
         return std::round(level);
       }))});
}

const CaseFamily views(add_views);
const CaseFamily sampling(add_sampling);
const CaseFamily patches(add_patches);
const CaseFamily augmentation(add_augmentation);

}  // namespace
}  // namespace convoy::test
