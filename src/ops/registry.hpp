#pragma once

#include "graph/op.hpp"

namespace convoy::detail {

/// Rebuilds an operator that a network may hold. Throws for any other name.
Op make_stored_op(std::string_view name, const Attributes& attributes);

std::vector<std::string_view> stored_op_names();

template <class... Definitions>
bool is_among(const Op& op, OpList<Definitions...>) {
  return ((op.name() == Definitions::name) || ...);
}

}  // namespace convoy::detail
