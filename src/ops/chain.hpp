// A channel chain is what follows a convolution or a product: a bias or batch norm, an activation,
// and max pooling, each of them optional. Fusion turns it into the operators here, which
// pass over memory once and recompute in the backward pass what they did not store.
#pragma once

#include "graph/op.hpp"
#include "ops/pooling.hpp"

namespace convoy::detail {

/// Fused kernels count pixels and channels in 32 bits.
inline constexpr int64_t most_fused_pixels = 1 << 30;
inline constexpr int64_t most_fused_channels = 1 << 20;

/// Whether x is a tensor that the fused kernels take.
CONVOY_EXPORT bool suits_chain(const TensorType& x);

struct Chain {
  /// Its parameters are none; the bias; or the statistics, the weight and the bias.
  enum class Map : uint8_t { none, bias, norm };
  enum class Activation : uint8_t { none, relu, gelu };

  Map map = Map::none;
  Activation activation = Activation::none;
  Pooling pooling;
  /// The shape of x.
  Shape shape;

  void attributes(auto& visit) {
    visit("map", map);
    visit("activation", activation);
    if (pools()) pooling.attributes(visit);
    visit("shape", shape);
  }
  [[nodiscard]] bool pools() const { return pooling.size != Size2{1, 1}; }
  /// Whether the backward pass needs x.
  [[nodiscard]] bool rereads_input() const {
    return map == Map::norm || activation != Activation::none;
  }
};

inline std::vector<std::string_view> names_of(Chain::Map) { return {"none", "bias", "norm"}; }
inline std::vector<std::string_view> names_of(Chain::Activation) {
  return {"none", "relu", "gelu"};
}

/// Operands: x, the residual if it adds one, then the map's parameters. Gives y and, if asked, the
/// pooling's slots.
struct CONVOY_EXPORT ChainForward : Chain {
  static constexpr std::string_view name = "chain";
  bool keeps_slots = false;
  /// Whether a tensor like x is added between the map and the activation. It never pools then.
  bool adds_residual = false;

  void attributes(auto& visit) {
    Chain::attributes(visit);
    visit("keeps_slots", keeps_slots);
    visit("adds_residual", adds_residual);
  }
  [[nodiscard]] size_t first_parameter() const { return adds_residual ? 2 : 1; }
  [[nodiscard]] Types infer(TypeSpan operands) const;
};

/// Operands: dy, x if the chain rereads it, the slots if it pools, then the map's parameters.
/// Gives the gradient of a bias at the map's place and, for batch norm, that of its weight.
struct CONVOY_EXPORT ChainSums : Chain {
  static constexpr std::string_view name = "chain_sums";
  [[nodiscard]] Types infer(TypeSpan operands) const;
};

/// Operands: those of ChainSums and then, for batch norm, its results.
/// Gives dx and, when the map is a bias, the gradient of that.
struct CONVOY_EXPORT ChainInputGrad : Chain {
  static constexpr std::string_view name = "chain_input_grad";
  [[nodiscard]] Types infer(TypeSpan operands) const;
};

using ChainOps = OpList<ChainForward, ChainSums, ChainInputGrad>;

}  // namespace convoy::detail
