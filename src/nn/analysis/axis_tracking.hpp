// Follows an index, such as the sample's or the class's, through operators that move axes.
#pragma once

#include <cstdint>
#include <optional>

#include "graph/graph.hpp"

namespace convoy::detail {

/// An index with `count` values. A reshape may merge it with others into one axis, where position
/// p has the index `p / inner % count`.
struct TrackedIndex {
  size_t axis = 0;
  int64_t count = 1;
  int64_t inner = 1;

  bool operator==(const TrackedIndex&) const = default;
};

/// Whether the operator reshapes, permutes, reduces, slices, gathers, joins or takes a softmax.
bool works_on_axes(const Op& op);

/// Where such an operator, from x to y, puts an index of x. Nothing if it works along that index.
std::optional<TrackedIndex> index_after(const Op& op, const TensorType& x, const TensorType& y,
                                        TrackedIndex index);

/// The axis of a graph's first output along which the rows of its first input, [N, C, H, W], lie.
/// Nothing if they are pooled, or cannot be followed.
std::optional<size_t> axis_of_rows(const Graph& graph);

/// How many of an operator's leading operands give their values. The rest give only their sizes.
size_t value_operands(const Op& op, size_t operands);

}  // namespace convoy::detail
