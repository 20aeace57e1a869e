// Permutes, reshapes and broadcasts as views: they only change how a value's memory is read.
#pragma once

#include "plan/rewrite.hpp"

namespace convoy::detail {

/// A tensor's axes, from the one that memory has outermost.
using AxisOrder = std::vector<int>;

AxisOrder native_order(size_t rank);

/// All the elements of a native value, read in another order or several times.
struct View {
  struct Factor {
    int64_t extent, stride;
    friend auto operator<=>(const Factor&, const Factor&) = default;
  };
  using Factors = std::vector<Factor>;

  ValueId base = Rewriter::dropped;
  Shape shape;
  /// The loops, outermost first, that visit the elements in row-major order. They need not follow
  /// the axes, so a reshape changes only `shape`.
  Factors factors;

  /// Of a value that has this shape's axes in this order.
  static View of(ValueId base, const Shape& shape, const AxisOrder& order);

  /// The order in which its axes lie in memory, if they do lie densely in one.
  [[nodiscard]] std::optional<AxisOrder> order() const;
  [[nodiscard]] bool lies_in(const AxisOrder& order) const;
  [[nodiscard]] bool repeats() const;
};

/// Makes views of views, and values of views. It copies only where no strides can say the same.
class Arranger {
 public:
  explicit Arranger(Rewriter& rewriter) : rewriter_(&rewriter) {}

  /// Axis i of the result is `axes[i]` of the view.
  View permuted(View view, const AxisOrder& axes);
  View broadcast(View view, const Shape& shape);

  /// A native value whose memory holds the view's axes in this order. For the native order, it has
  /// the view's shape.
  ValueId arranged(View view, const AxisOrder& order);

 private:
  /// The factors of each axis, leaving room for `more`. The view may become one of a copy.
  std::vector<View::Factors> split(View& view, size_t more = 0);
  ValueId gathered(ValueId base, const View::Factors& factors, const Shape& shape);

  Rewriter* rewriter_;
  std::map<std::pair<ValueId, View::Factors>, ValueId> copies_;
  std::map<std::pair<ValueId, Shape>, ValueId> aliases_;
};

}  // namespace convoy::detail
