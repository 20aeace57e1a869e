// Each plan of a model derives the same constants from its weights. These let them share one copy.
#pragma once

#include "graph/tensor_data.hpp"

namespace convoy::detail {

/// The host memory that was given here earlier with the same bytes, if it is still in use, and
/// otherwise this. Neither may be written afterwards.
std::shared_ptr<void> shared_constant(std::shared_ptr<void> made, size_t bytes);

/// The same for a dense tensor. One on another device stays as it is.
Tensor shared_constant(const Tensor& made);

}  // namespace convoy::detail
