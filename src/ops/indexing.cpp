#include "ops/indexing.hpp"

#include <ranges>

#include "convoy/ops.hpp"
#include "graph/trace.hpp"
#include "ops/checks.hpp"
#include "ops/collective.hpp"
#include "ops/reduce.hpp"

namespace convoy {
namespace detail {

TensorType Permute::infer(const TensorType& x) const {
  AxisSet seen;
  Shape shape;
  for (const int64_t axis : order) {
    seen.set(resolve_axis(axis, x));
    shape.push_back(x.dim(resolve_axis(axis, x)));
  }
  if (shape.size() != x.shape.size() || seen.count() != shape.size()) {
    fail<ShapeError>("{} does not name each axis of {} once", to_string(order), x);
  }
  return {x.dtype, shape};
}

Tensor Permute::across_ranks(const Tensors& operands) const {
  const bool moves_batch = !order.empty() && resolve_axis(order[0], type_of(operands[0])) != 0;
  if (moves_batch && Trace::current()->is_split(operands[0])) refuse_to_mix_samples(name);
  return {};
}

void Permute::gradient(Backward& back, const Tensor& x, const Tensor& dy) const {
  Axes inverse(order.size());
  for (int64_t i = 0; i < x.rank(); ++i) inverse[forward_axis(order[i], x.rank())] = i;
  back.add(x, permute(dy, inverse));
}

Slicing Slicing::within(const TensorType& x) const {
  Slicing plain{resolve_axis(axis, x), begin, end, step};
  const int64_t extent = x.shape[plain.axis];
  if (begin < 0) plain.begin += extent;
  if (end < 0) plain.end += extent;
  if (end == to_end) plain.end = extent;
  if (plain.begin < 0 || plain.begin > plain.end || plain.end > extent || step < 1) {
    fail<ShapeError>("axis {} of {} has no range from {} to {} in steps of {}", axis, x, begin,
                     plain.end, step);
  }
  plain.step = std::min(step, extent + 1);
  return plain;
}

TensorType Slice::infer(const TensorType& x) const {
  const Slicing plain = within(x);
  Shape shape = x.shape;
  shape[plain.axis] = ceil_div(plain.end - plain.begin, plain.step);
  return {x.dtype, shape};
}

Tensor Slice::across_ranks(const Tensors& operands) const {
  if (within(type_of(operands[0])).axis == 0 && Trace::current()->is_split(operands[0]))
    refuse_to_mix_samples(name);
  return {};
}

void Slice::gradient(Backward& back, const Tensor& x, const Tensor& dy) const {
  back.add(x, apply_op(SliceGrad{*this, x.shape()}, dy));
}

TensorType Concat::infer(TypeSpan parts) const {
  const TensorType& first = parts.front();
  const int along = resolve_axis(axis, first);
  Shape shape = first.shape;
  for (const TensorType& part : parts.subspan(1)) {
    Shape others = part.shape;
    if (part.rank() == first.rank()) others[along] = first.dim(along);
    if (others != first.shape || part.dtype != first.dtype) {
      fail<ShapeError>("{} and {} may differ only in the size of axis {}", first, part, axis);
    }
    shape[along] += part.dim(along);
  }
  return {first.dtype, shape};
}

void Concat::gradient(Backward& back) const {
  int64_t end = 0;
  for (const Tensor& part : back.inputs()) {
    end += part.dim(axis);
    if (back.wants(part)) back.add(part, slice(back.dy(), axis, end - part.dim(axis), end));
  }
}

TensorType Take::infer(const TensorType& x, const TensorType& positions) const {
  require_float(x, "input");
  require_type(positions, {DType::i64, {positions.size()}}, "the list of positions", x);
  Shape shape = x.shape;
  shape[resolve_axis(axis, x)] = positions.size();
  return {x.dtype, shape};
}

Tensor Take::across_ranks(const Tensors& operands) const {
  const bool picks_samples = resolve_axis(axis, type_of(operands[0])) == 0;
  if (picks_samples && Trace::current()->is_split(operands[0])) refuse_to_mix_samples(name);
  return {};
}

void Take::gradient(Backward& back, const Tensor& x, const Tensor& positions,
                    const Tensor& dy) const {
  if (back.wants(x)) back.add(x, apply_op(TakeGrad{axis, x.shape()}, dy, positions));
}

}  // namespace detail

using namespace detail;

namespace {

/// A dense block joins all that it has joined before, and a little more. Going on from the earlier
/// result takes two copies each way, in place of one for each part.
Tensors with_first_parts_joined(const Tensors& parts, int64_t axis) {
  if (parts.size() < 3) return parts;
  ValueIds first;
  for (const Tensor& part : parts) {
    if (!Trace::current() || !part.defined() || !data_of(part).is_traced()) return parts;
    first.push_back(Trace::current()->value_of(part));
  }
  first.pop_back();
  const Graph& graph = Trace::current()->graph();
  const auto joins_along_axis = [&](const Node* node) {
    return node && node->op.as<Concat>() && node->op.as<Concat>()->axis == axis;
  };
  // An earlier node may itself go on from one before it.
  const auto joins_first = [&](const Node* node) {
    for (ValueIds open = first; joins_along_axis(node); node = graph.producer(node->inputs[0])) {
      if (node->inputs == open) return true;
      if (!node->op.as<Concat>()->goes_on || open.size() < 3 || node->inputs[1] != open.back())
        break;
      open.pop_back();
    }
    return false;
  };
  for (const Node& node : std::views::reverse(graph.nodes())) {
    if (joins_first(&node)) return {Trace::current()->tensor_of(node.outputs[0]), parts.back()};
  }
  return parts;
}

}  // namespace

Tensor permute(const Tensor& x, const Axes& order) { return apply_op(Permute{order}, x); }

Tensor transpose(const Tensor& matrix) {
  if (matrix.rank() != 2) refuse("transpose", "{} is not a matrix", type_of(matrix));
  return permute(matrix, {1, 0});
}

Tensor slice(const Tensor& x, int64_t axis, int64_t begin, int64_t end, int64_t step) {
  return apply_op(Slice{{axis, begin, end, step}}, x);
}

Tensor concat(const Tensors& parts, int64_t axis) {
  if (parts.empty()) refuse("concat", "there is nothing to join");
  const Tensors operands = with_first_parts_joined(parts, axis);
  return apply_all(Concat{axis, operands.size() < parts.size()}, operands).front();
}

}  // namespace convoy
