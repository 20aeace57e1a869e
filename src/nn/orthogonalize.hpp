// The direction of Muon's steps (Jordan et al., 2024).
#pragma once

#include "convoy/tensor.hpp"

namespace convoy::detail {

/// Takes each tensor as a matrix, with a row for each index of its first axis, and brings its
/// singular values near one another. The root mean square of each result is about 0.2, as that of a
/// step of Adam's is (Liu et al., 2025).
Tensors orthogonalized(const Tensors& directions, int64_t iterations);

}  // namespace convoy::detail
