// The operators that imported networks need, which have no public function.
#include <algorithm>
#include <cmath>

#include "graph/trace.hpp"
#include "ops/binary.hpp"
#include "ops/cases/case.hpp"
#include "ops/cases/references.hpp"
#include "ops/indexing.hpp"
#include "ops/quantization.hpp"
#include "ops/sized.hpp"
#include "ops/unary.hpp"

namespace convoy::test {
namespace {

using namespace detail;

void add_imported_elementwise(Cases& cases) {
  const Input pictures = data({2, 3, 4, 5});
  const Input steps = data({2, 3, 1, 1}).with({-1, 0, 1, 1, 0.5, -2});
  const Input per_channel = data({3, 1, 1}).with({1, 0, -2});
  const auto add = [&](const std::string& name, const Op& op, const Input& a, const Input& b,
                       double (*formula)(double, double), const std::string& torch) {
    cases.push_back({name,
                     {a, b},
                     RUN(apply_op(op, x[0], x[1])),
                     REFERENCE(reference::combine(x[0], x[1], formula)),
                     torch});
  };
  const auto larger = [](double a, double b) { return std::max(a, b); };
  const auto power = [](double a, double b) { return std::pow(a, b); };
  add("maximum", Maximum{}, pictures, data({3, 1, 1}), larger, "torch.maximum(a, b)");
  add("maximum_ties", Maximum{}, steps, per_channel, larger, "torch.maximum(a, b)");
  add("pow", Power{}, data({2, 3, 4, 5}, 0.5, 2), data({3, 1, 1}), power, "a ** b");
  add("pow_of_zero", Power{}, data({3}).with({0, 0, 2}), data({3}).with({0, 2, 0}), power,
      "a ** b");
  const auto remainder = [](double a, double b) { return std::fmod(a, b); };
  add("fmod", Remainder{}, data({2, 3, 4, 5}, 2.2, 2.8), data({3, 1, 1}).with({2, 1.5, -3}),
      remainder, "torch.fmod(a, b)");
  add("fmod_signs", Remainder{}, data({2, 3}).with({5.5, -5.5, 0.25, 7.25, -1.75, 100.5}),
      data({3}).with({2, 1.5, -3}), remainder, "torch.fmod(a, b)");
  add(
      "masked", Masked{}, pictures, per_channel.fixed(),
      [](double a, double b) { return b != 0 ? a : 0; }, "a * (b != 0)");
  add(
      "masked_infinity", Masked{}, data({2}).with({INFINITY, 1}), data({2}).with({0, 1}).fixed(),
      [](double a, double b) { return b != 0 ? a : 0; }, "a.where(b != 0, 0)");
  add(
      "is_less", IsLess{}, steps.fixed(), per_channel.fixed(),
      [](double a, double b) { return a < b ? 1.0 : 0.0; }, "(a < b).double()");
  add(
      "is_equal", IsEqual{}, steps.fixed(), per_channel.fixed(),
      [](double a, double b) { return a == b ? 1.0 : 0.0; }, "(a == b).double()");
  cases.push_back({"floor",
                   {steps},
                   RUN(apply_op(Unary<Floor>{}, x[0] * 0.5)),
                   REFERENCE(x[0].map([](double v) { return std::floor(v / 2); })),
                   "(a / 2).floor()"});
  cases.push_back({"fake_quantize",
                   {data({8}).with({-9, -0.625, -0.375, 0.0625, 0.125, 0.375, 1.5, 70}).fixed()},
                   RUN(apply_op(Unary<FakeQuantize>{{0.25, 3}}, x[0])),
                   REFERENCE(x[0].map([](double v) {
                     return std::clamp(std::nearbyint(4 * v), -3.0, 252.0) / 4;
                   })),
                   "(4 * a).round().clamp(-3, 252) / 4"});
  cases.push_back(
      {"dequantize",
       {integers({3, 2, 2, 5}, 256, DType::u8), parameter({3}).with({0.5, 2, 0.125}).fixed()},
       RUN(apply_op(Dequantize{}, x[0], x[1].to(DType::f32))),
       REFERENCE(generate(x[0].shape,
                          [&](const Index& at) { return (x[0][at] - 128) * x[1].values[at[0]]; })),
       "(a.double() - 128) * b.view(-1, 1, 1, 1)"});
  cases.push_back({"erf",
                   {pictures},
                   RUN(apply_op(Unary<Erf>{}, x[0])),
                   REFERENCE(x[0].map([](double v) { return std::erf(v); })),
                   "a.erf()"});
}

Array taken(const Array& x, size_t axis, const std::vector<double>& positions) {
  Shape shape = x.shape;
  shape[axis] = std::ssize(positions);
  return generate(shape, [&](Index at) {
    at[axis] = (static_cast<int64_t>(positions[at[axis]]) + x.dim(axis)) % x.dim(axis);
    return x[at];
  });
}

void add_imported_indexing(Cases& cases) {
  const Input positions = integers({5}, 0).with({2, 0, -1, 2, -3});
  cases.push_back({"take_channels",
                   {data({2, 3, 4, 5}), positions},
                   RUN(apply_op(Take{1}, x[0], x[1])),
                   REFERENCE(taken(x[0], 1, x[1].values)),
                   "a[:, b.long()]"});
  cases.push_back({"take_last_axis",
                   {data({2, 3, 4}), positions},
                   RUN(apply_op(Take{-1}, x[0], x[1])),
                   REFERENCE(taken(x[0], 2, x[1].values)),
                   "a[..., b.long()]"});
  cases.push_back({"take_at_random",
                   {data({2, 3, 4, 5}), integers({6}, 4)},
                   RUN(apply_op(Take{2}, x[0], x[1])),
                   REFERENCE(taken(x[0], 2, x[1].values)),
                   "a[:, :, b.long()]"});
}

void add_imported_sizes(Cases& cases) {
  const Input pictures = data({2, 3, 4, 5});
  cases.push_back({"reshape_to",
                   {pictures},
                   RUN(apply_op(ReshapeTo{{{"@0.0", "@0.3", "-1", "@0.2"}}}, x[0])),
                   REFERENCE(Array{{2, 5, 3, 4}, x[0].values}),
                   "a.reshape(2, 5, 3, 4)"});
  cases.push_back(
      {"broadcast_to",
       {pictures},
       RUN(apply_op(BroadcastTo{{{"@1.2", "@1.3 2 / floor"}}}, mean(x[0], {2, 3}, true), x[0])),
       REFERENCE(reference::add(reference::reduce(x[0], {2, 3}, true, reference::mean),
                                Array::zeros({4, 2}))),
       "a.mean((2, 3), True).expand(2, 3, 4, 2)"});
  cases.push_back({"slice_to",
                   {pictures},
                   RUN(apply_op(SliceTo{{{"@0.3 2 / trunc", "99"}}, 3, 2}, x[0])),
                   REFERENCE(reference::slice(x[0], 3, 2, 5, 2)),
                   "a[..., 2:99:2]"});
  cases.push_back({"slice_to_backwards",
                   {pictures},
                   RUN(apply_op(SliceTo{{{"-1", "-99"}}, 2, -2}, x[0])),
                   REFERENCE(taken(x[0], 2, {3, 1})),
                   "a[:, :, [3, 1]]"});
  cases.push_back(
      {"pad_to",
       {pictures},
       RUN(apply_op(PadTo{{{"@0.2 @0.3 <", "@0.2 4 =", "@0.2 2 - 0 max", "-1"}}, Border::replicate},
                    x[0])),
       REFERENCE(reference::pad2d(x[0], {1, 2, 1, -1}, Border::replicate)),
       "F.pad(a, (1, -1, 1, 2), 'replicate')"});
  cases.push_back(
      {"size_values",
       {pictures},
       RUN(x[0] *
           sum(apply_op(SizeValues{{{"@0.2 @0.3 +", "@0.0 0.25 * f32"}}}, x[0])).to(x[0].dtype())),
       REFERENCE(x[0].map([](double v) { return v * 9.5; })),
       "a * 9.5"});
  cases.push_back({"count_to",
                   {pictures},
                   RUN(x[0] + apply_op(CountTo{{{"@0.3"}}}, x[0]).to(x[0].dtype())),
                   REFERENCE(reference::add(x[0], Array{{5}, {0, 1, 2, 3, 4}})),
                   "a + torch.arange(5)"});
}

/// Linear interpolation along the columns, at places that are given outright.
Array interpolated_at(const Array& x, const std::vector<double>& places) {
  return generate4({x.dim(0), x.dim(1), x.dim(2), std::ssize(places)}, [&](int64_t n, int64_t c,
                                                                           int64_t i, int64_t j) {
    double total = 0;
    for (int64_t k = 0; k < x.dim(3); ++k)
      total += std::max(1 - std::abs(places[j] - static_cast<double>(k)), 0.0) * x[{n, c, i, k}];
    return total;
  });
}

void add_imported_resizing(Cases& cases) {
  const Input pictures = data({2, 3, 2, 5});
  const auto add = [&](const std::string& name, Resampling op, const std::vector<double>& places) {
    op.axis = 1;
    op.size = op.factor == 0 ? std::ssize(places) : 0;
    cases.push_back({"resize_" + name,
                     {pictures},
                     RUN(apply_op(Resample{op}, x[0])),
                     REFERENCE(interpolated_at(x[0], places))});
  };
  constexpr Filter linear = Filter::bilinear;
  constexpr double outside = -9;
  add("align_corners", {.filter = linear, .alignment = Alignment::align_corners},
      {0, 0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4});
  add("align_corners_to_one", {.filter = linear, .alignment = Alignment::align_corners}, {0});
  add("asymmetric", {.filter = linear, .alignment = Alignment::asymmetric},
      {0, 0.625, 1.25, 1.875, 2.5, 3.125, 3.75, 4});
  add("pytorch_half_pixel_to_one", {.filter = linear, .alignment = Alignment::pytorch_half_pixel},
      {0});
  add("symmetric", {.filter = linear, .factor = 0.5, .alignment = Alignment::half_pixel_symmetric},
      {1, 3});
  add("crop",
      {.filter = linear,
       .alignment = Alignment::tf_crop_and_resize,
       .crop_begin = 0.125,
       .crop_end = 1.25},
      {0.5, 2, 3.5, outside});
  add("ties_down", {.alignment = Alignment::asymmetric, .rounding = Rounding::round_prefer_floor},
      {0, 2});
  add("ties_up", {.alignment = Alignment::asymmetric, .rounding = Rounding::round_prefer_ceil},
      {0, 3});
  add("rounding_up", {.alignment = Alignment::half_pixel, .rounding = Rounding::ceil}, {1, 4});
  cases.push_back({"resize_to",
                   {pictures},
                   RUN(apply_op(ResizeTo{{{"@0.3 2 -"}}, {.axis = 1, .filter = linear}}, x[0])),
                   REFERENCE(interpolated_at(x[0], {1.0 / 3, 2, 11.0 / 3})),
                   "F.interpolate(a, (2, 3), mode='bilinear')"});
}

const CaseFamily imported_elementwise(add_imported_elementwise);
const CaseFamily imported_indexing(add_imported_indexing);
const CaseFamily imported_sizes(add_imported_sizes);
const CaseFamily imported_resizing(add_imported_resizing);

}  // namespace
}  // namespace convoy::test
