// What a network's result is, as far as its operators show.
#pragma once

#include <cstdint>

#include "graph/graph.hpp"

namespace convoy::detail {

enum class ResultKind : uint8_t {
  /// A linear layer's or a convolution's outputs, or logarithms of probabilities.
  logits,
  /// They sum to 1 along the second axis.
  distribution,
  /// Each is from 0 to 1, whatever the others are.
  probabilities,
  /// Classes by their numbers.
  labels,
  /// Anything else.
  numbers,
};

/// Of the first output of a graph that is traced to be stored, and whose first input is the data.
ResultKind result_kind_of(const Graph& graph);

}  // namespace convoy::detail
