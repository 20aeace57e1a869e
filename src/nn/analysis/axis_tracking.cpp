#include "nn/analysis/axis_tracking.hpp"

#include <algorithm>
#include <map>
#include <span>

#include "ops/conv.hpp"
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

/// Rows stay on their axis through whatever moves none, even if it changes how many they are.
std::optional<TrackedIndex> rows_after(const Op& op, const TensorType& x, const TensorType& y,
                                       const TrackedIndex& rows) {
  if (works_on_axes(op) && !working_axis(op)) return index_after(op, x, y, rows);
  if (x.rank() != y.rank()) return std::nullopt;
  const int64_t count = y.shape[rows.axis];
  return count == x.shape[rows.axis] ? rows : TrackedIndex{rows.axis, count};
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

std::optional<size_t> axis_of_rows(const Graph& graph) {
  std::map<ValueId, TrackedIndex> rows;
  // A single row, as a gate has after pooling, could be on any axis of 1.
  const auto note = [&](ValueId value, const std::optional<TrackedIndex>& index) {
    if (index && index->count > 1) rows.try_emplace(value, *index);
  };
  const ValueId input = graph.inputs().front();
  note(input, TrackedIndex{2, graph.type(input).dim(2)});
  for (const Node& node : graph.nodes()) {
    const ValueId result = node.outputs.front();
    const TensorType& y = graph.type(result);
    if (is_among(node.op, OpList<Conv2d, ConvTranspose2d>{})) {
      note(result, TrackedIndex{2, y.dim(2)});
      continue;
    }
    for (const ValueId operand :
         std::span(node.inputs).first(value_operands(node.op, node.inputs.size()))) {
      if (rows.contains(operand))
        note(result, rows_after(node.op, graph.type(operand), y, rows.at(operand)));
    }
  }
  const auto found = rows.find(graph.outputs().front());
  if (found == rows.end()) return std::nullopt;
  // Rows that share their axis may have been flattened with the columns.
  const TrackedIndex& index = found->second;
  const bool is_alone = graph.type(found->first).shape[index.axis] == index.count;
  return is_alone ? std::optional(index.axis) : std::nullopt;
}

size_t value_operands(const Op& op, size_t operands) {
  if (is_among(op, OpList<SizeValues, CountTo>{})) return 0;
  return is_among(op, SizedOps{}) ? 1 : operands;
}

}  // namespace convoy::detail
