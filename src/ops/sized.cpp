#include "ops/sized.hpp"

#include <algorithm>
#include <numeric>

#include "convoy/ops.hpp"
#include "graph/trace.hpp"
#include "ops/binary.hpp"
#include "ops/checks.hpp"
#include "ops/convert.hpp"
#include "ops/indexing.hpp"
#include "ops/reduce.hpp"
#include "ops/size_formula.hpp"

namespace convoy::detail {
namespace {

Types types_to_measure(const Tensors& operands) {
  Types types;
  for (const Tensor& operand : operands) types.push_back(type_of(operand));
  return types;
}

Reshape settled(const ReshapeTo& op, TypeSpan operands) {
  Reshape plain{op.whole_values(operands)};
  // An empty batch is kept rather than named, so that a -1 beside it can still be settled.
  const Shape& given = operands[0].shape;
  for (size_t axis = 0; axis < plain.shape.size(); ++axis) {
    if (plain.shape[axis] == 0 && (axis >= given.size() || given[axis] != 0)) plain.literal = true;
  }
  return plain;
}

SlicePositions settled(const SliceTo& op, TypeSpan operands) {
  const Shape ends = op.whole_values(operands, 2);
  return {ends[0], ends[1], op.step, operands[0].dim(resolve_axis(op.axis, operands[0]))};
}

Pad settled(const PadTo& op, TypeSpan operands) {
  const Shape sides = op.whole_values(operands, 4);
  return {{{sides[0], sides[1]}, {sides[2], sides[3]}, op.border}};
}

Resample settled(const ResizeTo& op, TypeSpan operands) {
  if (op.resampling.filter == Filter::area) fail<ShapeError>("it interpolates, and cannot average");
  Resample plain{op.resampling};
  plain.size = op.whole_values(operands, 1).front();
  return plain;
}

}  // namespace

std::vector<double> Sized::values(TypeSpan operands) const {
  std::vector<double> results(sizes.size());
  std::ranges::transform(sizes, results.begin(), [&](const std::string& text) {
    return evaluate(parse_formula(text), operands);
  });
  return results;
}

Shape Sized::whole_values(TypeSpan operands) const {
  Shape results(sizes.size());
  std::ranges::transform(values(operands), results.begin(), whole_number);
  return results;
}

Shape Sized::whole_values(TypeSpan operands, size_t count) const {
  if (sizes.size() != count) fail<ShapeError>("it takes {} sizes, not {}", count, sizes.size());
  return whole_values(operands);
}

TensorType ReshapeTo::infer(TypeSpan operands) const {
  return settled(*this, operands).infer(operands[0]);
}

Tensor ReshapeTo::expand(bool, const Tensors& operands) const {
  return reshape_exactly(operands[0], infer(types_to_measure(operands)).shape);
}

TensorType BroadcastTo::infer(TypeSpan operands) const {
  return Broadcasting{}.infer(operands[0], {operands[0].dtype, whole_values(operands)});
}

// A sum, because that has a gradient.
Tensor BroadcastTo::expand(bool, const Tensors& operands) const {
  const Tensor& x = operands[0];
  const Shape shape = infer(types_to_measure(operands)).shape;
  if (shape == x.shape()) return x;
  return x + apply_op(Broadcast{shape}, Tensor::full({}, 0, x.dtype(), x.device()));
}

SlicePositions::SlicePositions(int64_t begin, int64_t end, int64_t step, int64_t extent)
    : step(std::clamp(step, -extent - 1, extent + 1)) {
  if (step == 0) fail<ShapeError>("a slice cannot have a step of 0");
  const int64_t lowest = step > 0 ? 0 : -1;
  const auto placed = [&](int64_t position) {
    return std::clamp(position < 0 ? position + extent : position, lowest, lowest + extent);
  };
  first = extent > 0 ? std::max<int64_t>(placed(begin), 0) : lowest;
  const int64_t length = step > 0 ? placed(end) - first : first - placed(end);
  count = ceil_div(std::max<int64_t>(length, 0), std::abs(this->step));
}

TensorType SliceTo::infer(TypeSpan operands) const {
  Shape shape = operands[0].shape;
  shape[resolve_axis(axis, operands[0])] = settled(*this, operands).count;
  return {operands[0].dtype, shape};
}

Tensor SliceTo::expand(bool, const Tensors& operands) const {
  const Tensor& x = operands[0];
  const auto [first, stride, count] = settled(*this, types_to_measure(operands));
  if (count == 0) return slice(x, axis, 0, 0);
  if (stride > 0) return slice(x, axis, first, first + (count - 1) * stride + 1, stride);
  std::vector<int64_t> positions(count);
  for (int64_t k = 0; k < count; ++k) positions[k] = first + k * stride;
  return apply_op(Take{axis}, x, Tensor::from_values({count}, positions, x.device()));
}

TensorType PadTo::infer(TypeSpan operands) const {
  return settled(*this, operands).infer(operands[0]);
}

Tensor PadTo::expand(bool, const Tensors& operands) const {
  const Pad pad = settled(*this, types_to_measure(operands));
  return pad.before == Size2{} && pad.after == Size2{} ? operands[0] : apply_op(pad, operands[0]);
}

TensorType ResizeTo::infer(TypeSpan operands) const {
  return settled(*this, operands).infer(operands[0]);
}

Tensor ResizeTo::expand(bool, const Tensors& operands) const {
  const Resample plain = settled(*this, types_to_measure(operands));
  const bool changes_nothing = !plain.alignment && !plain.rounding &&
                               plain.infer(type_of(operands[0])) == type_of(operands[0]);
  return changes_nothing ? operands[0] : apply_op(plain, operands[0]);
}

TensorType SizeValues::infer(TypeSpan operands) const {
  return {DType::f64, {std::ssize(values(operands))}};
}

Tensor SizeValues::expand(bool, const Tensors& operands) const {
  return Tensor::from_values({std::ssize(sizes)}, values(types_to_measure(operands)),
                             operands[0].device());
}

TensorType CountTo::infer(TypeSpan operands) const {
  return {DType::f64, whole_values(operands, 1)};
}

Tensor CountTo::expand(bool, const Tensors& operands) const {
  const TensorType type = infer(types_to_measure(operands));
  std::vector<double> numbers(type.size());
  std::iota(numbers.begin(), numbers.end(), 0.0);
  return Tensor::from_values(type.shape, numbers, operands[0].device());
}

}  // namespace convoy::detail
