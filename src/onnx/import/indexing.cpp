// Operators that pick elements along axes, join them, or add a border.
#include <algorithm>
#include <limits>
#include <numeric>
#include <ranges>

#include "base/errors.hpp"
#include "onnx/import/formulas.hpp"
#include "onnx/import/rearrange.hpp"
#include "onnx/import/rules.hpp"
#include "ops/indexing.hpp"
#include "ops/sized.hpp"

namespace convoy::detail::onnx::importing {
namespace {

/// The elements that lie between two neighbours along an axis.
int64_t elements_within(const Shape& shape, size_t axis) {
  return count_elements({shape.begin() + axis + 1, shape.end()});
}

/// A known value at `count` positions along an axis.
Value picked(const Value& x, size_t axis, int64_t count,
             const std::function<int64_t(int64_t)>& position) {
  Shape shape = x.shape();
  const int64_t extent = std::exchange(shape[axis], count);
  const int64_t inner = elements_within(shape, axis);
  return x.rearranged(shape, [&](int64_t i) {
    return (i / inner / count * extent + position(i / inner % count)) * inner + i % inner;
  });
}

Value slice_value(const Step& step, const Value& x, size_t axis, const Size& begin, const Size& end,
                  int64_t stride) {
  if (!x.is_known() || !begin.is_fixed() || !end.is_fixed()) {
    const Tensor whole = step.target.tensor_of(x);
    const bool takes_fixed_batch = step.target.frees_batch && axis == 0 && begin.is_always(0) &&
                                   end.is_always(whole.dim(0)) && stride == 1;
    return {takes_fixed_batch ? whole : sliced(whole, axis, begin, end, stride), x.type};
  }
  const SlicePositions range(begin.whole_example(), end.whole_example(), stride, x.shape()[axis]);
  return picked(x, axis, range.count, [&](int64_t k) { return range.first + k * range.step; });
}

Axes leading_axes(size_t count) {
  Axes axes(count);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Values translate_slice(const Step& step) {
  const Sizes begins = step.sizes("starts", 1);
  const Sizes ends = step.sizes("ends", 2);
  Axes axes = step.integers_or_input("axes", 3);
  Shape strides = step.integers_or_input("steps", 4);
  if (axes.empty()) axes = leading_axes(begins.size());
  if (strides.empty()) strides.assign(begins.size(), 1);
  if (ends.size() != begins.size() || axes.size() != begins.size() ||
      strides.size() != begins.size())
    fail("its starts, ends, axes and steps differ in length");
  Value y = step.input();
  if (std::ssize(axes) > y.rank()) fail("it has {} starts for {} axes", axes.size(), y.rank());
  for (size_t i = 0; i < axes.size(); ++i) {
    // By ONNX's text this takes nothing, and in ONNX Runtime it goes back to the first element.
    if (strides[i] < 0 && ends[i].example() >= std::numeric_limits<int32_t>::max())
      fail("runtimes disagree on a backward slice that ends at the largest integer");
    y = slice_value(step, y, axis_within(axes[i], y.rank()), begins[i], ends[i], strides[i]);
  }
  return {y};
}

Values translate_split(const Step& step) {
  const Value& x = step.input();
  const size_t axis = axis_within(step.integer("axis", 0), x.rank());
  const size_t parts = step.node.outputs.size();
  Sizes lengths = step.sizes("split", 1);
  if (lengths.empty()) lengths.assign(parts, ceiled(x.sizes()[axis] / parts));
  if (lengths.size() != parts) fail("it has {} lengths for {} outputs", lengths.size(), parts);
  if (std::ranges::any_of(lengths, [](const Size& length) { return length.example() < 0; }))
    fail("one of its lengths is negative");
  Values results;
  Size begin = 0;
  for (const Size& length : lengths) {
    results.push_back(slice_value(step, x, axis, begin, begin + length, 1));
    begin = begin + length;
  }
  return results;
}

/// PyTorch writes as_strided as a gather from the flattened tensor, with an index for each element
/// of the fixed batch. After pooling, those are all in order, and so only give a shape.
bool only_unflattens(const Value& x, const Value& indices) {
  if (x.is_known() || x.rank() != 1 || !indices.is_constant() || indices.rank() < 2 ||
      indices.size() != x.size())
    return false;
  return std::ranges::equal(indices.numbers(), std::views::iota(int64_t{0}, x.size()), {},
                            whole_number);
}

Values translate_gather(const Step& step) {
  const Value& x = step.input();
  const Value& indices = step.input(1);
  const size_t axis = axis_within(step.integer("axis", 0), x.rank());
  Sizes sizes = x.sizes();
  const Sizes index_sizes = indices.sizes();
  sizes.insert(sizes.erase(sizes.begin() + axis), index_sizes.begin(), index_sizes.end());

  if (step.target.frees_batch && only_unflattens(x, indices)) {
    sizes.front() = -1;
    return {reshaped(x, sizes)};
  }
  const int64_t extent = x.shape()[axis];
  const auto position = [&](int64_t k) {
    const int64_t index = whole_number(indices.numbers()[k]);
    if (index < -extent || index >= extent) fail("an axis of {} has no index {}", extent, index);
    return index < 0 ? index + extent : index;
  };
  if (indices.is_constant()) {
    if (folds({&x, 1}, example_shape(sizes)))
      return {reshaped(picked(x, axis, indices.size(), position), sizes)};
    for (int64_t k = 0; k < indices.size(); ++k) position(k);
  }
  const Tensor positions = step.target.tensor_of(reshaped(indices, {-1})).to(DType::i64);
  const Tensor taken = apply_op(Take{static_cast<int64_t>(axis)}, step.operand(x), positions);
  return {indices.rank() == 1 ? taken : reshaped(taken, sizes)};
}

/// Where each row of indices points among the axes that it indexes, once those are one.
Tensor merged_positions(const Step& step, std::span<const Size> extents) {
  const Value& indices = step.input(1);
  const int64_t depth = std::ssize(extents);
  if (indices.is_constant()) {
    for (int64_t k = 0; k < indices.size(); ++k) {
      const int64_t index = whole_number(indices.numbers()[k]);
      const int64_t extent = extents[k % depth].whole_example();
      if (index < -extent || index >= extent) fail("an axis of {} has no index {}", extent, index);
    }
  }
  const Tensor rows = reshape(step.tensor(1), {-1, depth});
  const Tensor zero = full_like(slice(rows, 1, 0, 1), 0);
  Tensor positions = zero;
  Tensor are_within = zero + 1;
  for (int64_t k = 0; k < depth; ++k) {
    const Tensor extent = step.target.scalar_of(extents[k]);
    const Tensor given = slice(rows, 1, k, k + 1);
    const Tensor index = given + is_less(given, zero) * extent;
    are_within = are_within * (1 - is_less(index, zero)) * is_less(index, extent);
    positions = positions * extent + index;
  }
  // An index beyond its own axis must not pass for one in the next, so it is sent beyond them all.
  const Tensor beyond = zero + step.target.scalar_of(product_of(extents));
  return reshape(chosen(are_within, positions, beyond), {-1});
}

Values translate_gather_nd(const Step& step) {
  const Value& x = step.input();
  const Value& indices = step.input(1);
  const int64_t batch_axes = step.integer("batch_dims", 0);
  const int64_t depth = indices.rank() > 0 ? indices.shape().back() : 0;
  if (batch_axes < 0 || batch_axes >= indices.rank() || depth < 1 ||
      batch_axes + depth > x.rank() ||
      !std::equal(x.shape().begin(), x.shape().begin() + batch_axes, indices.shape().begin())) {
    fail("{} cannot be indexed by {} with batch_dims={}", to_string(x.shape()),
         to_string(indices.shape()), batch_axes);
  }
  if (indices.type != ElementType::i64) fail("its indices must be int64");
  const Sizes own = x.sizes();
  const std::span<const Size> all(own);
  const std::span<const Size> rest = all.subspan(batch_axes + depth);
  Sizes sizes = indices.sizes();
  sizes.pop_back();

  Tensor positions = merged_positions(step, all.subspan(batch_axes, depth));
  if (batch_axes > 0) {
    // The batch's axes go behind the indexed ones, so that a position beyond those stays too large.
    const Size count = product_of(all.first(batch_axes));
    const Tensor members = apply_sized(CountTo{}, {positions}, {count});
    positions = reshape(
        reshaped(positions, {count, -1}) * step.target.scalar_of(count) + reshape(members, {0, 1}),
        {-1});
  }
  Axes order = leading_axes(x.rank());
  std::rotate(order.begin(), order.begin() + batch_axes, order.begin() + batch_axes + depth);
  Sizes merged{product_of(all.first(batch_axes + depth))};
  merged.insert(merged.end(), rest.begin(), rest.end());
  const Tensor data = batch_axes > 0 ? permute(step.operand(x), order) : step.operand(x);
  sizes.insert(sizes.end(), rest.begin(), rest.end());
  return {reshaped(apply_op(Take{0}, reshaped(data, merged), positions.to(DType::i64)), sizes)};
}

Values translate_concat(const Step& step) {
  const Value& first = step.input();
  const auto axis = static_cast<int64_t>(axis_within(step.integer("axis"), first.rank()));
  Types types;
  for (size_t i = 0; i < step.inputs().size(); ++i)
    types.emplace_back(DType::f32, step.input(i).shape());
  const Shape shape = Concat{axis}.infer(types).shape;
  if (!folds(step.inputs(), shape)) {
    Tensors parts;
    for (const Value& part : step.inputs()) parts.push_back(step.operand(part));
    return {parts.size() == 1 ? parts.front() : concat(parts, axis)};
  }
  Sizes elements;
  for (int64_t row = 0; std::ssize(elements) < count_elements(shape); ++row) {
    for (const Value& part : step.inputs()) {
      const int64_t length = part.shape()[axis] * elements_within(shape, axis);
      for (int64_t k = 0; k < length; ++k) elements.push_back(part.at(row * length + k));
    }
  }
  return {{first.type, shape, elements}};
}

/// Negative margins crop first, so that a border repeats only what they leave.
Tensor cropped_and_padded(const Tensor& x, const Margins& margins, Border border) {
  const auto each = [&](Size (*limit)(const Size&, const Size&)) {
    return Margins{{limit(margins.before[0], 0), limit(margins.before[1], 0)},
                   {limit(margins.after[0], 0), limit(margins.after[1], 0)}};
  };
  return padded(padded(x, each(minimum<Size>)), each(maximum), border);
}

Tensor pad_pictures(const Step& step, const Tensor& x, const Margins& margins) {
  const std::string mode = step.text("mode", "constant");
  if (mode == "constant") return padded_with(x, margins, step.number_or_input("value", 2, 0));
  if (mode == "reflect") return cropped_and_padded(x, margins, Border::reflect);
  if (mode == "edge") return cropped_and_padded(x, margins, Border::replicate);
  if (mode == "wrap") return cropped_and_padded(x, margins, Border::circular);
  fail("mode='{}' is not supported", mode);
}

/// Any axis can be seen as the rows of pictures.
Tensor pad_axis(const Step& step, const Tensor& x, size_t axis, const Size& before,
                const Size& after) {
  Sizes sizes = sizes_of(x);
  const std::span<const Size> all(sizes);
  const Tensor rows =
      reshaped(x, {product_of(all.first(axis)), 1, sizes[axis], product_of(all.subspan(axis + 1))});
  sizes[axis] = sizes[axis] + before + after;
  return reshaped(pad_pictures(step, rows, {{before, 0}, {after, 0}}), sizes);
}

Values translate_pad(const Step& step) {
  Tensor y = step.tensor();
  const Sizes pads = step.sizes("pads", 1);
  const Axes axes = step.has(3) ? step.integers_or_input("axes", 3) : leading_axes(y.rank());
  if (pads.size() != 2 * axes.size() || std::ssize(axes) > y.rank())
    fail("it has {} pads for {} axes", pads.size(), axes.size());
  Margins margins;
  for (size_t i = 0; i < axes.size(); ++i) {
    const size_t axis = axis_within(axes[i], y.rank());
    const Size& before = pads[i];
    const Size& after = pads[axes.size() + i];
    if (y.rank() == 4 && axis >= 2) {
      margins.before.at(axis - 2) = before;
      margins.after.at(axis - 2) = after;
    } else if (!before.is_always(0) || !after.is_always(0)) {
      y = pad_axis(step, y, axis, before, after);
    }
  }
  return {pad_pictures(step, y, margins)};
}

}  // namespace

void add_indexing_rules(Rules& rules) {
  rules["Slice"] = {translate_slice, {"starts", "ends", "axes"}};
  rules["Split"] = {translate_split, {"axis", "split", "num_outputs"}};
  rules["Gather"] = {translate_gather, {"axis"}};
  rules["GatherND"] = {translate_gather_nd, {"batch_dims"}};
  rules["Concat"] = {translate_concat, {"axis"}};
  rules["Pad"] = {translate_pad, {"mode", "pads", "value"}};
}

}  // namespace convoy::detail::onnx::importing
