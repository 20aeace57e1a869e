#include "plan/views.hpp"

#include <algorithm>
#include <numeric>

#include "ops/convert.hpp"

namespace convoy::detail {
namespace {

using Factor = View::Factor;
using Factors = View::Factors;

bool is_empty_shape(const Shape& shape) { return std::ranges::count(shape, 0) > 0; }

/// Adds an inner loop, joining it to the last where the strides allow.
void nest(Factors& factors, Factor inner) {
  if (inner.extent == 1) return;
  if (factors.empty() || factors.back().stride != inner.extent * inner.stride) {
    factors.push_back(inner);
  } else {
    factors.back() = {factors.back().extent * inner.extent, inner.stride};
  }
}

Factors nested(const std::vector<Factors>& axes, const AxisOrder& order) {
  Factors factors;
  for (const int axis : order) {
    for (const Factor factor : axes[axis]) nest(factors, factor);
  }
  return factors;
}

bool is_contiguous(const Factors& factors) {
  return factors.empty() || (factors.size() == 1 && factors[0].stride == 1);
}

/// Nothing where an axis ends inside a factor that it does not divide.
std::optional<std::vector<Factors>> factors_by_axis(const View& view) {
  std::vector<Factors> axes(view.shape.size());
  if (is_empty_shape(view.shape)) return axes;
  Factors rest = view.factors;
  auto next = rest.begin();
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    for (int64_t open = view.shape[axis]; open > 1;) {
      const int64_t taken = std::min(open, next->extent);
      if (open % taken != 0 || next->extent % taken != 0) return std::nullopt;
      next->extent /= taken;
      axes[axis].push_back({taken, next->stride * next->extent});
      open /= taken;
      if (next->extent == 1) ++next;
    }
  }
  return axes;
}

/// The native shape, or strides, of what has these in memory, outermost first.
Shape as_native(const Shape& stored) {
  Shape shape(stored.size());
  for (size_t position = 0; const int axis : native_order(stored.size()))
    shape[axis] = stored[position++];
  return shape;
}

AxisOrder row_major_order(size_t rank) {
  AxisOrder order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

}  // namespace

AxisOrder native_order(size_t rank) {
  AxisOrder order = row_major_order(rank);
  for (int& axis : order) axis = stored_axis(static_cast<int>(rank), axis);
  return order;
}

View View::of(ValueId base, const Shape& shape, const AxisOrder& order) {
  if (is_empty_shape(shape)) return {base, shape, {}};
  std::vector<Factors> axes(shape.size());
  int64_t stride = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); stride *= shape[*axis++])
    axes[*axis] = {{shape[*axis], stride}};
  return {base, shape, nested(axes, row_major_order(shape.size()))};
}

std::optional<AxisOrder> View::order() const {
  const auto axes = factors_by_axis(*this);
  if (!axes) return std::nullopt;
  // An axis of one element may go anywhere.
  AxisOrder found = row_major_order(shape.size());
  std::ranges::stable_sort(found, std::greater{}, [&](int axis) {
    return (*axes)[axis].empty() ? INT64_MAX : (*axes)[axis][0].stride;
  });
  return lies_in(found) ? std::optional(found) : std::nullopt;
}

bool View::lies_in(const AxisOrder& order) const {
  return factors == of(base, shape, order).factors;
}

bool View::repeats() const { return std::ranges::count(factors, 0, &Factor::stride) > 0; }

View Arranger::permuted(View view, const AxisOrder& axes) {
  const std::vector<Factors> factors = split(view);
  Shape shape;
  for (const int axis : axes) shape.push_back(view.shape[axis]);
  return {view.base, shape, nested(factors, axes)};
}

View Arranger::broadcast(View view, const Shape& shape) {
  if (is_empty_shape(shape)) return {view.base, shape, {}};
  view.shape.insert(view.shape.begin(), shape.size() - view.shape.size(), 1);
  std::vector<Factors> axes = split(view, std::ranges::count(view.shape, 1));
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (view.shape[axis] == 1) axes[axis] = {{shape[axis], 0}};
  }
  return {view.base, shape, nested(axes, row_major_order(shape.size()))};
}

ValueId Arranger::arranged(View view, const AxisOrder& order) {
  // In row-major order the factors need not follow the axes.
  const bool is_row_major = View::of(view.base, view.shape, order).factors.size() <= 1;
  const Factors factors = is_row_major ? view.factors : nested(split(view), order);
  Shape stored;
  for (const int axis : order) stored.push_back(view.shape[axis]);
  return gathered(view.base, factors, as_native(stored));
}

std::vector<Factors> Arranger::split(View& view, size_t more) {
  if (const auto axes = factors_by_axis(view)) {
    for (const Factors& axis : *axes) more += axis.size();
    if (more <= max_rank) return *axes;
  }
  const AxisOrder order = row_major_order(view.shape.size());
  const int64_t size = TensorType(DType::u8, view.shape).size();
  view = View::of(gathered(view.base, view.factors, {size}), view.shape, order);
  return *factors_by_axis(view);
}

ValueId Arranger::gathered(ValueId base, const Factors& factors, const Shape& shape) {
  const auto copy = [&](const Alias& read) {
    return rewriter_->emit(Convert{rewriter_->type(base).dtype}, rewriter_->emit(read, {base}))[0];
  };
  if (rewriter_->type(base).shape == shape && is_contiguous(factors)) return base;
  // An output's memory stands in for that of whatever it is an alias of.
  if (is_empty_shape(shape)) return copy({shape});
  if (!is_contiguous(factors)) {
    const auto [entry, is_new] = copies_.try_emplace({base, factors});
    Shape extents, strides;
    for (const auto [extent, stride] : factors) {
      extents.push_back(extent);
      strides.push_back(stride);
    }
    if (is_new) entry->second = copy({as_native(extents), as_native(strides)});
    base = entry->second;
  }
  if (rewriter_->type(base).shape == shape) return base;
  const auto [entry, is_new] = aliases_.try_emplace({base, shape});
  if (is_new) entry->second = rewriter_->emit(Alias{shape}, {base})[0];
  return entry->second;
}

}  // namespace convoy::detail
