// Nodes as terms of a pointwise program, before it is known which of them will share one.
#pragma once

#include "graph/graph.hpp"
#include "ops/pointwise.hpp"

namespace convoy::detail {

/// How a value is spread over the elements of some work, which are counted as memory holds them.
/// That does not depend on shapes, so it holds across aliases.
struct Spread {
  /// The numbers of elements, ascending, from which it starts or stops varying.
  std::vector<int64_t> cuts = {};
  /// Whether it differs between neighbouring elements.
  bool varies_inside = true;

  [[nodiscard]] bool is_full() const { return cuts.empty() && varies_inside; }
  /// Whether it has one number for each run of `cuts[0]` elements.
  [[nodiscard]] bool is_by_row() const { return cuts.size() == 1 && !varies_inside; }
  /// Whether it differs between elements that are this far apart.
  [[nodiscard]] bool varies_at(int64_t distance) const;

  friend auto operator<=>(const Spread&, const Spread&) = default;
};

struct Term {
  Instruction instruction;
  /// What a load reads.
  ValueId value = -1;
  /// Of a load or a row's sum.
  Spread spread = {};
  /// The node that it is of. A load has none.
  const Node* origin = nullptr;
  /// Of a load: whether it must see the very bits that were stored, and so is never recomputed.
  bool is_exact = false;

  [[nodiscard]] bool is_load() const { return instruction.kind == Instruction::Kind::load; }
};

/// A node's result: a term, or its sum over what the spread does not tell apart.
struct Yield {
  ValueId value;
  int term;
  Spread spread = {};
  bool is_sum = false;
  double scale = 1;
  /// As for a program's result.
  bool has_narrow_terms = false;
  /// Whether it is another of the yields, converted.
  bool is_second_form = false;
};

/// The work of one node or of several.
struct Fragment {
  int64_t size = 0;
  std::vector<Term> terms = {};
  std::vector<Yield> yields = {};

  /// Its samples, pixels and channels; nothing if one program cannot do it.
  [[nodiscard]] std::optional<std::array<int64_t, 3>> extents() const;
};

/// Nothing for a node that a pointwise program cannot stand for. Programs take float32, and
/// `narrowest`.
std::optional<Fragment> fragment_of(const Graph& graph, const Node& node, DType narrowest);

}  // namespace convoy::detail
