#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "ops/cases/case.hpp"
#include "ops/cases/references.hpp"

namespace convoy::test {
namespace {

Array of_groups(const Array& x, int64_t count, double (*function)(const std::vector<double>&)) {
  return generate4({x.dim(0), count, x.dim(2), x.dim(3)},
                   [&](int64_t n, int64_t o, int64_t i, int64_t j) {
                     std::vector<double> group;
                     for (int64_t c = o; c < x.dim(1); c += count) group.push_back(x[{n, c, i, j}]);
                     return function(group);
                   });
}

void add_groups(Cases& cases) {
  // Seven channels in three groups, so that the groups differ in size.
  const Input uneven = data({2, 7, 2, 3});
  const auto stacked = [](const std::string& method) {
    return "torch.stack([a[:, o::3]." + method + "(1) for o in range(3)], 1)";
  };
  cases.push_back({"channel_sum",
                   {uneven},
                   RUN(channel_sum(x[0], 3)),
                   REFERENCE(of_groups(x[0], 3, reference::sum)),
                   stacked("sum")});
  cases.push_back({"channel_mean",
                   {uneven},
                   RUN(channel_mean(x[0], 3)),
                   REFERENCE(of_groups(x[0], 3, reference::mean)),
                   stacked("mean")});
  cases.push_back({"maxout",
                   {uneven},
                   RUN(maxout(x[0], 3)),
                   REFERENCE(of_groups(x[0], 3, reference::maximum)),
                   stacked("amax")});
  cases.push_back({"maxout_ties",
                   {data({1, 6, 1, 1}).with({1, 2, 0, 1, -2, 0})},
                   RUN(maxout(x[0], 3)),
                   REFERENCE(of_groups(x[0], 3, reference::maximum)),
                   stacked("amax")});
  for (const int64_t count : {4, 16}) {
    cases.push_back(
        {fmt::format("tile_channels_{}", count),
         {uneven},
         RUN(tile_channels(x[0], count)),
         REFERENCE(reference::slice(reference::concat({x[0], x[0], x[0]}), 1, 0, count)),
         fmt::format("a[:, torch.arange({}) % 7]", count)});
  }
  cases.push_back({"last_channels",
                   {uneven},
                   RUN(last_channels(x[0], 2)),
                   REFERENCE(reference::slice(x[0], 1, 5, 7)),
                   "a[:, -2:]"});
  cases.push_back({"channel_diff",
                   {data({2, 6, 2, 3})},
                   RUN(channel_diff(x[0])),
                   REFERENCE(reference::combine(reference::slice(x[0], 1, 0, 3),
                                                reference::slice(x[0], 1, 3, 6), std::minus{})),
                   "a[:, :3] - a[:, 3:]"});
}

Array spliced(const Array& target, const Array& middle) {
  return reference::concat(
      {reference::slice(target, 1, 0, 2), middle, reference::slice(target, 1, 4, 5)});
}

void add_splices(Cases& cases) {
  const Input target = data({2, 5, 3, 4});
  const Input source = data({2, 3, 3, 4});
  const ChannelRange range{.from = 1, .to = 2, .count = 2};
  const auto torch = [](const std::string& middle) {
    return "torch.cat([a[:, :2], " + middle + ", a[:, 4:]], 1)";
  };
  cases.push_back({"copy_channels",
                   {target, source},
                   RUN(copy_channels(x[0], x[1], range)),
                   REFERENCE(spliced(x[0], reference::slice(x[1], 1, 1, 3))),
                   torch("b[:, 1:]")});
  cases.push_back({"add_channels",
                   {target, source},
                   RUN(add_channels(x[0], x[1], range)),
                   REFERENCE(spliced(x[0], reference::add(reference::slice(x[0], 1, 2, 4),
                                                          reference::slice(x[1], 1, 1, 3)))),
                   torch("a[:, 2:4] + b[:, 1:]")});
  const auto mix = [](double a, double b) { return 0.75 * a + 0.25 * b; };
  cases.push_back(
      {"lerp_channels",
       {target, source, source},
       RUN(lerp_channels(x[0], x[1], x[2], 0.25, range)),
       REFERENCE(spliced(x[0], reference::slice(reference::combine(x[1], x[2], mix), 1, 1, 3))),
       torch("b.lerp(c, 0.25)[:, 1:]")});
  cases.push_back({"append_channels",
                   {target, source},
                   RUN(append_channels(x[0], x[1])),
                   REFERENCE(reference::concat(x)),
                   "torch.cat([a, b], 1)"});
  cases.push_back(
      {"append_ones",
       {source},
       RUN(append_channels(x[0], 2, 1)),
       REFERENCE(reference::concat({x[0], generate({2, 2, 3, 4}, [](const Index&) { return 1; })})),
       "F.pad(a, (0, 0, 0, 0, 0, 2), value=1)"});
  cases.push_back({"zeros",
                   {source.fixed()},
                   RUN(zeros(x[0], 1)),
                   REFERENCE(Array::zeros({2, 1, 3, 4})),
                   "0 * a[:, :1]"});
  const Array coordinates = generate4({2, 4, 3, 4}, [](int64_t, int64_t c, int64_t i, int64_t j) {
    const double across = static_cast<double>(j) / 4;
    const double down = static_cast<double>(i) / 3;
    return std::array{across, down, 1 - std::abs(2 * across - 1), 1 - std::abs(2 * down - 1)}.at(c);
  });
  cases.push_back({"coord_channels",
                   {source},
                   RUN(coord_channels(x[0])),
                   REFERENCE(reference::concat({x[0], coordinates})),
                   "coord_channels(a)"});
}

using Triple = std::array<double, 3>;
constexpr std::array<Triple, 3> to_xyz{{{0.4124564, 0.3575761, 0.1804375},
                                        {0.2126729, 0.7151522, 0.0721750},
                                        {0.0193339, 0.1191920, 0.9503041}}};
constexpr Triple white{0.95047, 1, 1.08883};

Triple lab_of(Triple rgb) {
  for (double& v : rgb) v = v <= 0.04045 ? v / 12.92 : std::pow((v + 0.055) / 1.055, 2.4);
  Triple f{};
  for (size_t i = 0; i < 3; ++i) {
    const double t =
        (to_xyz[i][0] * rgb[0] + to_xyz[i][1] * rgb[1] + to_xyz[i][2] * rgb[2]) / white[i];
    f[i] = t > 216.0 / 24389 ? std::cbrt(t) : (24389 * t / 27 + 16) / 116;
  }
  return {1.16 * f[1] - 0.16, 5 * (f[0] - f[1]), 2 * (f[1] - f[2])};
}

Triple rgb_of(Triple lab) {
  const double middle = (lab[0] + 0.16) / 1.16;
  Triple xyz{middle + lab[1] / 5, middle, middle - lab[2] / 2};
  for (size_t i = 0; i < 3; ++i)
    xyz[i] =
        white[i] * (xyz[i] > 6.0 / 29 ? std::pow(xyz[i], 3) : (116 * xyz[i] - 16) * 27 / 24389);
  // Gauss-Seidel, which needs no inverse.
  Triple rgb{};
  for (size_t turn = 0; turn < 300; ++turn) {
    const size_t i = turn % 3;
    rgb[i] += (xyz[i] - to_xyz[i][0] * rgb[0] - to_xyz[i][1] * rgb[1] - to_xyz[i][2] * rgb[2]) /
              to_xyz[i][i];
  }
  for (double& v : rgb)
    v = std::clamp(v <= 0.04045 / 12.92 ? 12.92 * v : 1.055 * std::pow(v, 1 / 2.4) - 0.055, 0.0,
                   1.0);
  return rgb;
}

Array by_pixel(const Array& x, Triple (*convert)(Triple)) {
  return generate4(x.shape, [&](int64_t n, int64_t c, int64_t i, int64_t j) {
    return convert({x[{n, 0, i, j}], x[{n, 1, i, j}], x[{n, 2, i, j}]}).at(c);
  });
}

void add_colours(Cases& cases) {
  cases.push_back({"rgb_to_lab",
                   {data({2, 3, 4, 5}, 0, 1)},
                   RUN(rgb_to_lab(x[0])),
                   REFERENCE(by_pixel(x[0], lab_of)),
                   "rgb_to_lab(a)"});
  cases.push_back({"rgb_to_lab_dark",
                   {data({1, 3, 4, 5}, 0, 0.125)},
                   RUN(rgb_to_lab(x[0])),
                   REFERENCE(by_pixel(x[0], lab_of)),
                   "rgb_to_lab(a)"});
  cases.push_back({"lab_to_rgb",
                   {data({2, 3, 4, 5}, -0.25, 0.75)},
                   RUN(lab_to_rgb(x[0])),
                   REFERENCE(by_pixel(x[0], rgb_of)),
                   "lab_to_rgb(a)"});
}

const CaseFamily groups(add_groups);
const CaseFamily splices(add_splices);
const CaseFamily colours(add_colours);

}  // namespace
}  // namespace convoy::test
