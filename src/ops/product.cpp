#include "ops/product.hpp"

#include "ops/batch_norm.hpp"
#include "ops/checks.hpp"

namespace convoy::detail {

Product Product::of(const Op& op) {
  const auto* product = op.as<Product>();
  return product ? *product : Product{{}, op};
}

Types Product::infer(TypeSpan operands) const {
  Types results = core.infer(operands.first(2));
  if (gives_moments) results.push_back(ChannelMoments{}.infer(results[0]));
  if (gives_sums) results.push_back(per_channel_type(operands[0]));
  return results;
}

}  // namespace convoy::detail
