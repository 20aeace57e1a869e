#pragma once

#include "convoy/tensor.hpp"

namespace CONVOY_EXPORT convoy {

/// The Encoding layer of Zhang, Xue and Dana (2017), from x [N, D, H, W] or [N, D, L] to [N, K, D].
/// For each of the codewords [K, D] it sums the pixels' residuals r = x - c, weighed by the softmax
/// over the codewords of scale * |r|^2. The residuals are never stored.
Tensor encoding(const Tensor& x, const Tensor& codewords, const Tensor& scale);

}  // namespace convoy
