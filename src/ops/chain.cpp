#include "ops/chain.hpp"

#include "ops/batch_norm.hpp"
#include "ops/checks.hpp"

namespace convoy::detail {

bool suits_chain(const TensorType& x) {
  return (x.dtype == DType::f32 || x.dtype == DType::bf16) && (x.rank() == 2 || x.rank() == 4) &&
         x.size() > 0 && pixels_of(x) <= most_fused_pixels && x.dim(1) <= most_fused_channels;
}

Types ChainForward::infer(TypeSpan operands) const {
  const TensorType y = pools() ? pooling.pooled(operands[0]) : operands[0];
  if (keeps_slots) return {y, y.with_dtype(DType::u8)};
  return {y};
}

Types ChainSums::infer(TypeSpan operands) const {
  Types sums(map == Map::norm ? 2 : 1, per_channel_type(operands[0]));
  return sums;
}

Types ChainInputGrad::infer(TypeSpan operands) const {
  const TensorType dx(operands[0].dtype, shape);
  if (map == Map::bias) return {dx, per_channel_type(dx)};
  return {dx};
}

}  // namespace convoy::detail
