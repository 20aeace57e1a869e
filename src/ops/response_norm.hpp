// Local response normalization across the channels of a partition.
#pragma once

#include <algorithm>

#include "convoy/ops/normalization.hpp"
#include "graph/op.hpp"
#include "ops/window.hpp"

namespace convoy::detail {

struct ResponseWindow : ResponseNormOptions {
  void attributes(auto& visit) {
    visit("size", size);
    visit("alpha", alpha);
    visit("beta", beta);
    visit("kappa", kappa);
    visit("partitions", partitions);
  }

  /// The channels around c, cut at the edges of its partition, which has `width` channels.
  [[nodiscard]] CONVOY_HOST_DEVICE Range around(int64_t c, int64_t width) const {
    const int64_t first = c / width * width;
    return {std::max(c - size / 2, first), std::min(c + size / 2 + 1, first + width)};
  }
};

/// y = x D^-beta, where D is kappa plus alpha times the sum of the squares around x.
struct ResponseNorm : ResponseWindow {
  static constexpr std::string_view name = "local_response_norm";
  [[nodiscard]] TensorType infer(const TensorType& x) const;
  void gradient(Backward& back, const Tensor& x, const Tensor& dy) const;
};

/// Operands: x and dy.
struct ResponseNormGrad : ResponseWindow {
  static constexpr std::string_view name = "local_response_norm_grad";
  static constexpr Precision precision = Precision::follows_first;
  [[nodiscard]] TensorType infer(TypeSpan operands) const { return operands[0]; }
};

using ResponseNormOps = OpList<ResponseNorm, ResponseNormGrad>;

}  // namespace convoy::detail
