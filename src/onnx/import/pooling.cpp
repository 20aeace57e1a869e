// Pooling, and the way back. Convoy's pooling takes even padding of at most half the window, and no
// dilation; anything else is composed.
#include <cmath>

#include "base/errors.hpp"
#include "onnx/import/formulas.hpp"
#include "onnx/import/rules.hpp"
#include "ops/sized.hpp"

namespace convoy::detail::onnx::importing {
namespace {

Sliding sliding_of_pool(const Step& step, const Tensor& x) {
  Sliding sliding(step, pair_attribute(step, "kernel_shape", 0));
  sliding.pad_to_fit(x);
  return sliding;
}

bool rounds_up(const Step& step, const Sliding& sliding) {
  return step.flag("ceil_mode") && sliding.auto_pad == Sliding::AutoPad::none;
}

std::optional<PoolOptions> as_pool_options(const Step& step, const Sliding& sliding) {
  if (!sliding.margins.are_even() || sliding.dilation != Pair(1)) return {};
  const Pair padding = sliding.margins.each_side();
  if (2 * padding[0] > sliding.size[0] || 2 * padding[1] > sliding.size[1]) return {};
  return PoolOptions{sliding.stride, padding, rounds_up(step, sliding),
                     step.flag("count_include_pad")};
}

/// The margins, with the far ones moved to where ceil_mode's last window ends.
Margins reached_margins(const Step& step, const Sliding& sliding, const Tensor& x) {
  Margins margins = sliding.margins;
  if (!rounds_up(step, sliding)) return margins;
  for (const size_t axis : {0, 1}) {
    const int64_t stride = sliding.stride[axis];
    const Size end = Size::of(x, 2 + axis) + margins.before.at(axis);
    const Size last = ceiled((end + margins.after.at(axis) - sliding.span(axis)) / stride);
    // No window starts in the far padding.
    const Size start = minimum(last, floored((end - 1) / stride)) * stride;
    margins.after.at(axis) = start + sliding.span(axis) - end;
  }
  return margins;
}

/// Combines the taps of each dilated window, an axis at a time, as shifted slices.
template <class Combine>
Tensor combine_taps(Tensor x, const Sliding& sliding, const Combine& combine) {
  constexpr int64_t most_taps = 256;
  for (const size_t axis : {0, 1}) {
    const int64_t taps = sliding.size[axis];
    if (taps > most_taps)
      fail("a dilated window of more than {} taps a side is not supported", most_taps);
    Tensor total;
    for (int64_t tap = 0; tap < taps; ++tap) {
      const int64_t gap = sliding.dilation[axis];
      const int64_t end = tap == taps - 1 ? to_end : (tap + 1 - taps) * gap;
      const Tensor shifted = slice(x, 2 + axis, tap * gap, end, sliding.stride[axis]);
      total = tap == 0 ? shifted : combine(total, shifted);
    }
    x = total;
  }
  return x;
}

/// Convoy's indices count within a plane, and ONNX's through the whole tensor.
Tensor through_all_planes(const Step& step, const Tensor& indices, const Tensor& x) {
  const Sizes sizes = sizes_of(x);
  Tensor places = indices.to(DType::f64);
  if (step.flag("storage_order")) {
    const Tensor width = step.target.scalar_of(sizes[3]);
    places = modulo(places, width) * step.target.scalar_of(sizes[2]) + floored(places / width);
  }
  const Tensor planes = apply_sized(CountTo{}, {x}, {sizes[0] * sizes[1]});
  return places +
         reshaped(planes, {sizes[0], sizes[1], 1, 1}) * step.target.scalar_of(sizes[2] * sizes[3]);
}

/// For padding that the operator does not take. Repeating the edge changes no window's maximum.
Maxima maxima_with_any_padding(const Step& step, const Sliding& sliding, const Tensor& x) {
  const Margins margins = reached_margins(step, sliding, x);
  const Tensor wide = padded(x, margins, Border::replicate);
  if (!step.wants_output(1)) return {max_pool2d(wide, sliding.size, {sliding.stride}), {}};
  const auto [values, indices] = max_pool2d_with_indices(wide, sliding.size, {sliding.stride});
  const Tensor wide_width = step.target.scalar_of(Size::of(wide, 3));
  const auto in_x = [&](const Tensor& coordinate, size_t axis) {
    const Tensor moved = relu(coordinate - step.target.scalar_of(margins.before.at(axis)));
    return minimum(moved, step.target.scalar_of(Size::of(x, 2 + axis) - 1));
  };
  const Tensor places = indices.to(DType::f64);
  return {values, in_x(floored(places / wide_width), 0) * step.target.scalar_of(Size::of(x, 3)) +
                      in_x(modulo(places, wide_width), 1)};
}

Values translate_max_pool(const Step& step) {
  const Tensor x = step.pictures();
  const Sliding sliding = sliding_of_pool(step, x);
  if (sliding.dilation != Pair(1)) {
    if (step.wants_output(1)) fail("the indices of a dilated window are not supported");
    return {combine_taps(padded_with(x, reached_margins(step, sliding, x), -INFINITY), sliding,
                         [](const Tensor& a, const Tensor& b) { return maximum(a, b); })};
  }
  const std::optional<PoolOptions> options = as_pool_options(step, sliding);
  if (options && !step.wants_output(1)) return {max_pool2d(x, sliding.size, *options)};
  const auto [values, indices] = options ? max_pool2d_with_indices(x, sliding.size, *options)
                                         : maxima_with_any_padding(step, sliding, x);
  if (!step.wants_output(1)) return {values};
  return {values, {through_all_planes(step, indices, x), ElementType::i64}};
}

Values translate_average_pool(const Step& step) {
  const Tensor x = step.pictures();
  const Sliding sliding = sliding_of_pool(step, x);
  if (const auto options = as_pool_options(step, sliding))
    return {avg_pool2d(x, sliding.size, *options)};

  const auto pooled = [&](const Tensor& wide) {
    if (sliding.dilation == Pair(1)) return avg_pool2d(wide, sliding.size, {sliding.stride});
    return combine_taps(wide, sliding, std::plus{});
  };
  // Pooling a mask of the pixels that count gives the divisor.
  const Margins reached = reached_margins(step, sliding, x);
  Tensor counted = zeros(x, 1) + 1;
  Margins uncounted = reached;
  if (step.flag("count_include_pad")) {
    counted = padded(counted, sliding.margins, Border::replicate);
    uncounted = {
        {0, 0},
        {reached.after[0] - sliding.margins.after[0], reached.after[1] - sliding.margins.after[1]}};
  }
  return {pooled(padded(x, reached)) / pooled(padded(counted, uncounted))};
}

Values translate_max_unpool(const Step& step) {
  const Tensor x = step.pictures();
  const Sliding sliding(step, pair_attribute(step, "kernel_shape", 0));
  Sizes sizes = sizes_of(x);
  for (const size_t axis : {0, 1}) {
    sizes[2 + axis] = (sizes[2 + axis] - 1) * sliding.stride[axis] + sliding.size[axis] -
                      sliding.margins.before.at(axis) - sliding.margins.after.at(axis);
  }
  if (step.has(2)) {
    const Sizes given = step.sizes(2);
    if (given.size() != 4) fail("its output_shape has {} sizes, not 4", given.size());
    // Indices from a MaxPool count in the shape that it pooled. For others, runtimes disagree.
    if (step.input(1).is_constant() && example_shape(given) != example_shape(sizes))
      fail("constant indices are ambiguous with an output_shape that the window does not give");
    std::ranges::copy(std::span(given).subspan(2), sizes.begin() + 2);
  }
  // Seen as one row, the whole tensor is the plane that Convoy's indices count in.
  const Shape row{1, 1, 1, -1};
  const Tensor zero = Tensor::full({}, 0, x.dtype(), x.device());
  const Tensor like = apply_sized(BroadcastTo{}, {zero}, {1, 1, 1, product_of(sizes)});
  const Tensor places = reshape(step.tensor(1).to(DType::i64), row);
  return {reshaped(max_unpool2d(reshape(x, row), places, like), sizes)};
}

}  // namespace

void add_pooling_rules(Rules& rules) {
  rules["MaxPool"] = {
      translate_max_pool,
      {"auto_pad", "ceil_mode", "dilations", "kernel_shape", "pads", "strides", "storage_order"}};
  rules["AveragePool"] = {translate_average_pool,
                          {"auto_pad", "ceil_mode", "dilations", "kernel_shape", "pads", "strides",
                           "count_include_pad"}};
  rules["MaxUnpool"] = {translate_max_unpool, {"kernel_shape", "pads", "strides"}};
  rules["GlobalAveragePool"] = {
      [](const Step& step) { return Values{global_avg_pool2d(step.pictures())}; }};
  rules["GlobalMaxPool"] = {
      [](const Step& step) { return Values{global_max_pool2d(step.pictures())}; }};
  for (const char* op :
       {"MaxPool", "AveragePool", "MaxUnpool", "GlobalAveragePool", "GlobalMaxPool"}) {
    rules[op] = also_in_one_dimension(rules[op]);
  }
}

}  // namespace convoy::detail::onnx::importing
