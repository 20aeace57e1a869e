#pragma once

#include "graph/op.hpp"

namespace convoy::detail {

template <class... Definitions>
bool is_among(const Op& op, OpList<Definitions...>) {
  return ((op.name() == Definitions::name) || ...);
}

}  // namespace convoy::detail
