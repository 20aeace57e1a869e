// Operators that keep every element and change their arrangement.
#include <algorithm>
#include <numeric>

#include "base/errors.hpp"
#include "convoy/ops.hpp"
#include "onnx/import/rearrange.hpp"
#include "onnx/import/rules.hpp"

namespace convoy::detail::onnx::importing {
namespace {

/// With a fixed batch, exporters write its size into the first axis of a reshape's target. That
/// axis is made to grow with the first axis of x.
void free_from_batch(Sizes& sizes, const Tensor& x) {
  if (sizes.empty() || x.rank() == 0 || x.dim(0) == 0) return;
  if (!sizes.front().is_fixed() || sizes.front().example() < 1) return;
  const Size samples = Size::of(x, 0);
  sizes.front() =
      sizes.front().is_always(samples.example()) ? samples : samples * sizes.front() / x.dim(0);
}

Values translate_reshape(const Step& step) {
  const Value& x = step.input();
  const Sizes own = x.sizes();
  Sizes sizes = step.sizes(1);
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (sizes[axis].is_always(0) && !step.flag("allowzero"))
      sizes[axis] = own[axis_within(axis, x.rank())];
  }
  if (step.target.frees_batch && !x.is_known()) free_from_batch(sizes, x.computed());
  // A constant cannot follow sizes that vary, but a tensor can.
  if (x.is_known() && !are_fixed(sizes)) return {reshaped(step.operand(x), sizes)};
  return {reshaped(x, sizes)};
}

Values translate_flatten(const Step& step) {
  const Value& x = step.input();
  const int64_t axis = step.integer("axis", 1);
  const size_t cut = axis == x.rank() ? axis : axis_within(axis, x.rank());
  const Sizes own = x.sizes();
  const std::span<const Size> all(own);
  return {reshaped(x, {product_of(all.first(cut)), product_of(all.subspan(cut))})};
}

Values translate_squeeze(const Step& step) {
  const Value& x = step.input();
  const Shape axes = step.integers_or_input("axes", 1);
  std::vector<bool> goes(x.rank());
  for (size_t axis = 0; axis < goes.size(); ++axis)
    goes[axis] = axes.empty() && x.shape()[axis] == 1;
  for (const int64_t axis : axes) goes[axis_within(axis, x.rank())] = true;
  const Sizes own = x.sizes();
  Sizes sizes;
  for (size_t axis = 0; axis < goes.size(); ++axis) {
    if (!goes[axis]) sizes.push_back(own[axis]);
  }
  return {reshaped(x, sizes)};
}

Values translate_unsqueeze(const Step& step) {
  Shape axes = step.integers_or_input("axes", 1);
  Sizes sizes = step.input().sizes();
  for (int64_t& axis : axes) axis = axis_within(axis, std::ssize(sizes) + std::ssize(axes));
  std::ranges::sort(axes);
  if (std::ranges::adjacent_find(axes) != axes.end()) fail("it names an axis twice");
  for (const int64_t axis : axes) sizes.insert(sizes.begin() + axis, 1);
  return {reshaped(step.input(), sizes)};
}

Values translate_transpose(const Step& step) {
  const Value& x = step.input();
  Axes reversed(x.rank());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  const Axes order = step.integers("perm", reversed);
  return {x.is_known() ? x.permuted(order) : permute(x.computed(), order)};
}

Values translate_depth_to_space(const Step& step) {
  const std::string mode = step.text("mode", "DCR");
  if (mode != "DCR" && mode != "CRD") fail("mode='{}' is not supported", mode);
  return {pixel_shuffle(step.pictures(), step.integer("blocksize"),
                        mode == "DCR" ? ChannelOrder::dcr : ChannelOrder::crd)};
}

Values translate_space_to_depth(const Step& step) {
  return {pixel_unshuffle(step.pictures(), step.integer("blocksize"), ChannelOrder::dcr)};
}

}  // namespace

void add_shape_rules(Rules& rules) {
  rules["Reshape"] = {translate_reshape, {"allowzero"}};
  rules["Flatten"] = {translate_flatten, {"axis"}};
  rules["Squeeze"] = {translate_squeeze, {"axes"}};
  rules["Unsqueeze"] = {translate_unsqueeze, {"axes"}};
  rules["Transpose"] = {translate_transpose, {"perm"}};
  rules["DepthToSpace"] = {translate_depth_to_space, {"blocksize", "mode"}};
  rules["SpaceToDepth"] = {translate_space_to_depth, {"blocksize"}};
}

}  // namespace convoy::detail::onnx::importing
