#include "ops/chain.hpp"

#include "ops/checks.hpp"

namespace convoy::detail {

Types ChainForward::infer(TypeSpan operands) const {
  TensorType y = operands[0];
  if (pools()) {
    y.shape[2] /= tile[0];
    y.shape[3] /= tile[1];
  }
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
