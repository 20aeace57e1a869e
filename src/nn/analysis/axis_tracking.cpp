#include "nn/analysis/axis_tracking.hpp"

#include <algorithm>

#include "ops/convert.hpp"
#include "ops/indexing.hpp"
#include "ops/normalization.hpp"
#include "ops/reduce.hpp"
#include "ops/registry.hpp"
#include "ops/sized.hpp"

namespace convoy::detail {
namespace {

using Reshapes = OpList<Reshape, ReshapeTo>;

const Reduction* as_reduction(const Op& op) {
  if (const auto* sum = op.as<Sum>()) return sum;
  if (const auto* mean = op.as<Mean>()) return mean;
  if (const auto* largest = op.as<Max>()) return largest;
  return op.as<ArgMax>();
}

/// Of an operator that works along one axis and keeps the others.
std::optional<int64_t> working_axis(const Op& op) {
  if (const auto* slicing = op.as<Slice>()) return slicing->axis;
  if (const auto* slicing = op.as<SliceTo>()) return slicing->axis;
  if (const auto* taking = op.as<Take>()) return taking->axis;
  if (const auto* joining = op.as<Concat>()) return joining->axis;
  if (const auto* softmax = op.as<Softmax>()) return softmax->axis;
  return {};
}

std::optional<TrackedIndex> after_reshape(const TensorType& x, const TensorType& y,
                                          const TrackedIndex& index) {
  if (x.size() == 0) return {};
  const int64_t step = index.inner * row_major_strides(x.shape).at(index.axis);
  const Dims strides = row_major_strides(y.shape);
  for (size_t axis = 0; axis < y.shape.size(); ++axis) {
    const int64_t stride = strides.at(axis);
    if (step % stride == 0 && y.shape[axis] * stride % (step * index.count) == 0)
      return TrackedIndex{axis, index.count, step / stride};
  }
  return {};
}

}  // namespace

bool works_on_axes(const Op& op) {
  return is_among(op, Reshapes{}) || op.as<Permute>() || as_reduction(op) || working_axis(op);
}

std::optional<TrackedIndex> index_after(const Op& op, const TensorType& x, const TensorType& y,
                                        TrackedIndex index) {
  if (is_among(op, Reshapes{})) return after_reshape(x, y, index);
  const auto is_its_axis = [&](int64_t axis) { return forward_axis(axis, x.rank()) == index.axis; };
  if (const auto* permute = op.as<Permute>()) {
    index.axis = std::ranges::find_if(permute->order, is_its_axis) - permute->order.begin();
    return index;
  }
  if (const Reduction* reduction = as_reduction(op)) {
    const AxisSet reduced = reduction->reduced_axes(x);
    if (reduced[index.axis]) return {};
    if (!reduction->keep_axes) index.axis -= (reduced << (max_rank - index.axis)).count();
    return index;
  }
  const std::optional<int64_t> axis = working_axis(op);
  return axis && !is_its_axis(*axis) ? std::optional(index) : std::nullopt;
}

size_t value_operands(const Op& op, size_t operands) {
  if (is_among(op, OpList<SizeValues, CountTo>{})) return 0;
  return is_among(op, SizedOps{}) ? 1 : operands;
}

}  // namespace convoy::detail
