// What the back ends' fused chain kernels share: their view of the operands, and of the shape.
#pragma once

#include <numeric>

#include "kernels/call.hpp"
#include "ops/batch_norm.hpp"
#include "ops/chain.hpp"
#include "ops/unary_formulas.hpp"

namespace convoy::detail {

/// The sizes of x. An activation on its own treats every element alike, so it is given
/// whatever number of channels suits the loops.
inline Extents chain_extents(const Chain& chain) {
  const bool is_matrix = chain.shape.size() == 2;
  const Extents x{chain.shape[0], chain.shape[1], is_matrix ? 1 : chain.shape[2],
                  is_matrix ? 1 : chain.shape[3]};
  const bool is_elementwise = chain.activation != Chain::Activation::none &&
                              chain.map == Chain::Map::none && !chain.pools();
  if (!is_elementwise || x.c % 16 == 0) return x;
  const int64_t channels = std::gcd(x.size(), int64_t{64});
  return channels < x.c ? x : Extents{x.size() / channels, channels, 1, 1};
}

/// A chain's per-channel operands. Those that it lacks are null.
struct ChainParameters {
  const Statistics<float>* statistics = nullptr;
  const float* weight = nullptr;
  const float* bias = nullptr;
  const float* bias_grad = nullptr;
  const float* weight_grad = nullptr;

  static ChainParameters from(const Chain& chain, const Call& call, size_t first) {
    if (chain.map == Chain::Map::none) return {};
    if (chain.map == Chain::Map::bias) return {.bias = call.input<float>(first)};
    return {call.input<Statistics<float>>(first), call.input<float>(first + 1),
            call.input<float>(first + 2), call.optional_input<float>(first + 3),
            call.optional_input<float>(first + 4)};
  }

  [[nodiscard]] CONVOY_HOST_DEVICE ChannelMap<float> map(int64_t c) const {
    if (statistics) return ChannelMap<float>::of(statistics[c], weight[c], bias[c]);
    return {.shift = bias ? bias[c] : 0};
  }
  [[nodiscard]] CONVOY_HOST_DEVICE ChannelCorrection<float> correction(int64_t c) const {
    if (!bias_grad) return {};
    return ChannelCorrection<float>::of(statistics[c], bias_grad[c], weight_grad[c]);
  }
};

/// The operands of ChainSums and ChainInputGrad.
template <class T>
struct ChainGradOperands {
  const T* dy = nullptr;
  /// Null unless the chain rereads it.
  const T* x = nullptr;
  /// Null unless the chain pools.
  const uint8_t* slots = nullptr;
  ChainParameters parameters;

  ChainGradOperands(const Chain& chain, const Call& call) : dy(call.input<T>(0)) {
    size_t next = 1;
    if (chain.rereads_input()) x = call.input<T>(next++);
    if (chain.pools()) slots = call.input<uint8_t>(next++);
    parameters = ChainParameters::from(chain, call, next);
  }
};

/// What one backward kernel makes.
enum class ChainResults : uint8_t { sums, input_grad, both };

/// Calls `visit` with the formula of the chain's activation.
template <class Visit>
void visit_activation(const Chain& chain, const Visit& visit) {
  switch (chain.activation) {
    case Chain::Activation::none: return visit(Identity{});
    case Chain::Activation::relu: return visit(Relu{});
    case Chain::Activation::gelu: return visit(Gelu{});
  }
}

}  // namespace convoy::detail
