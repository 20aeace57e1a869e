// How long work must take at the least, from the device's measured limits.
#pragma once

#include "graph/graph.hpp"

namespace convoy::detail {

/// By a large copy, counting what is read and what is written.
double measure_bytes_in_second(Device device);

struct Ceilings {
  /// Measures them, the second with a large matrix product in this type.
  Ceilings(Device device, DType dtype);

  /// For reading each operand and writing each result once or, if that is longer, for a product's
  /// arithmetic. A kernel whose operands are in the cache can be faster.
  [[nodiscard]] double floor_seconds(const Graph& graph, const Node& node) const;

  double bytes_in_second;
  double multiplications_in_second;
};

}  // namespace convoy::detail
