#include "ops/reduce.hpp"

#include "convoy/ops.hpp"
#include "graph/trace.hpp"
#include "ops/binary.hpp"
#include "ops/checks.hpp"
#include "ops/collective.hpp"
#include "ops/convert.hpp"

namespace convoy {
namespace detail {
namespace {

Tensor spread(const Reduction& reduction, const Tensor& x, const Tensor& dy) {
  const Tensor kept = reshape_exactly(dy, reduction.kept_shape(type_of(x)));
  return apply_op(Broadcast{x.shape()}, kept.to(x.dtype()));
}

Tensor own_sum(const Reduction& reduction, const Tensor& x) {
  return Trace::current()->add(Sum{reduction}, {x}).front();
}

}  // namespace

AxisSet Reduction::reduced_axes(const TensorType& x) const {
  if (axes.empty()) return AxisSet().set();
  AxisSet reduced;
  for (const int64_t axis : axes) reduced.set(resolve_axis(axis, x));
  if (reduced.count() != axes.size()) fail<ShapeError>("{} repeats an axis", to_string(axes));
  return reduced;
}

Shape Reduction::kept_shape(const TensorType& x) const {
  const AxisSet reduced = reduced_axes(x);
  Shape shape = x.shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (reduced[axis]) shape[axis] = 1;
  }
  return shape;
}

TensorType Reduction::infer(const TensorType& x) const {
  require_float(x, "input");
  if (keep_axes) return {compute_type(x.dtype), kept_shape(x)};
  const AxisSet reduced = reduced_axes(x);
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!reduced[axis]) shape.push_back(x.dim(axis));
  }
  return {compute_type(x.dtype), shape};
}

bool Reduction::crosses_ranks(const Tensor& x) const {
  Trace* trace = Trace::current();
  return trace && trace->is_split(x) && reduced_axes(type_of(x))[0];
}

Tensor Sum::across_ranks(const Tensors& operands) const {
  if (!crosses_ranks(operands[0])) return {};
  return sum_over_ranks({own_sum(*this, operands[0])}).front();
}

Tensor Mean::across_ranks(const Tensors& operands) const {
  if (!crosses_ranks(operands[0])) return {};
  const Tensor total = own_sum(*this, operands[0]);
  return mean_over_ranks(total, operands[0].size() / std::max<int64_t>(total.size(), 1));
}

Tensor Max::across_ranks(const Tensors& operands) const {
  if (crosses_ranks(operands[0])) refuse_to_mix_samples(name);
  return {};
}

Tensor ArgMax::across_ranks(const Tensors& operands) const {
  if (crosses_ranks(operands[0])) refuse_to_mix_samples(name);
  return {};
}

void Sum::gradient(Backward& back, const Tensor& x, const Tensor& dy) const {
  back.add(x, spread(*this, x, dy));
}

void Mean::gradient(Backward& back, const Tensor& x, const Tensor& dy) const {
  const double share = static_cast<double>(dy.size()) / static_cast<double>(x.size());
  back.add(x, spread(*this, x, dy * share));
}

void Max::gradient(Backward& back, const Tensor& x, const Tensor& dy) const {
  const Shape kept = kept_shape(type_of(x));
  const Tensor winners =
      apply_op(IsEqual{}, x, reshape_exactly(back.output(0), kept).to(x.dtype()));
  back.add(x, winners * (reshape_exactly(dy, kept) / sum(winners, axes, true)).to(x.dtype()));
}

void Broadcast::gradient(Backward& back, const Tensor& x, const Tensor& dy) const {
  back.add(x, sum_to(dy, x.shape()));
}

TensorType ArgMax::infer(const TensorType& x) const {
  if (axes.size() != 1 || x.dim(resolve_axis(axes[0], x)) == 0) {
    fail<ShapeError>("{} has no values along {}", x, to_string(axes));
  }
  return Reduction::infer(x).with_dtype(DType::i64);
}

Tensor sum_to(const Tensor& gradient, const Shape& shape) {
  const int64_t added = gradient.rank() - std::ssize(shape);
  Axes axes;
  for (int64_t axis = 0; axis < gradient.rank(); ++axis) {
    if (axis < added || shape[axis - added] != gradient.dim(axis)) axes.push_back(axis);
  }
  return axes.empty() ? gradient : reshape_exactly(sum(gradient, axes), shape);
}

Tensor divided_by_count(const Tensor& own_total, int64_t count) {
  if (Reduction{}.crosses_ranks(own_total)) return mean_over_ranks(own_total, count);
  return own_total / static_cast<double>(std::max<int64_t>(count, 1));
}

Tensor sum_over(const Tensor& terms, int64_t count) {
  return divided_by_count(Reduction{}.crosses_ranks(terms) ? own_sum({}, terms) : sum(terms),
                          count);
}

Sum channel_sum_of(int rank) { return {{rank == 2 ? Axes{0} : Axes{0, 2, 3}}}; }

}  // namespace detail

using namespace detail;

Tensor sum(const Tensor& x, const Axes& axes, bool keep_axes) {
  return apply_op(Sum{{axes, keep_axes}}, x);
}

Tensor amax(const Tensor& x, const Axes& axes, bool keep_axes) {
  return apply_op(Max{{axes, keep_axes}}, x);
}

Tensor amin(const Tensor& x, const Axes& axes, bool keep_axes) {
  return -amax(-x, axes, keep_axes);
}

Tensor argmax(const Tensor& x, int64_t axis) { return apply_op(ArgMax{{{axis}}}, x); }

Tensor mean(const Tensor& x, const Axes& axes, bool keep_axes) {
  return apply_op(Mean{{axes, keep_axes}}, x);
}

}  // namespace convoy
