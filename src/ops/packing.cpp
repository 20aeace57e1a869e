#include "ops/packing.hpp"

#include "ops/conv.hpp"
#include "ops/linear.hpp"

namespace convoy::detail {

bool suits_packing(const Op& product, const TensorType& weights) {
  // A sum of more products of bytes could overflow 32 bits.
  constexpr int64_t most_products = 1 << 16;
  const bool are_levels = weights.dtype == DType::u8;
  if (weights.size() == 0 || weights.rank() < 2) return false;
  if (are_levels ? weights.size() / weights.dim(0) > most_products : weights.dtype != DType::f32)
    return false;
  if (const auto* matmul = product.as<Matmul>()) return matmul->transpose_b && !matmul->transpose_a;
  const auto* conv = product.as<Conv2d>();
  if (!conv) return false;
  if (!are_levels && panel_groups_for(product, weights) == 1) return true;
  // Groups of fewer filters are faster when they are merged.
  if (!are_levels)
    return conv->groups > 1 && weights.dim(0) % conv->groups == 0 &&
           weights.dim(0) / conv->groups >= 4;
  // Bytes are multiplied four neighbours at a time.
  return conv->groups == 1 && (conv->window.dilation == Size2{1, 1} || weights.dim(1) % 4 == 0);
}

int64_t panel_groups_for(const Op& product, const TensorType& weights) {
  const auto* conv = product.as<Conv2d>();
  return !conv || (conv->groups == weights.dim(0) && weights.dim(1) == 1) ? 1 : conv->groups;
}

}  // namespace convoy::detail
