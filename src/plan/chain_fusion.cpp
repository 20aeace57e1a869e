// Both passes rewrite every node that could end a chain, looking back through its producers.
// Nodes that a longer chain swallows are left without readers, for remove_dead_nodes.
#include <map>

#include "ops/batch_norm.hpp"
#include "ops/chain.hpp"
#include "ops/linear.hpp"
#include "ops/pooling.hpp"
#include "ops/reduce.hpp"
#include "ops/unary.hpp"
#include "plan/passes.hpp"
#include "plan/patterns.hpp"
#include "plan/rewrite.hpp"

namespace convoy::detail {
namespace {

using Activation = Chain::Activation;

/// Whether a chain can end in this pooling, which may be null.
bool is_fusable(const Pooling* pooling) {
  return pooling && pooling->size != Size2{1, 1} && pooling->slot_type() == DType::u8;
}

/// With Unary, the activation that a node applies; with UnaryGrad, the one it differentiates.
template <template <class> class Wrap>
Activation activation_of(const Node* node) {
  if (op_of<Wrap<Relu>>(node)) return Activation::relu;
  if (op_of<Wrap<Gelu>>(node)) return Activation::gelu;
  return Activation::none;
}

Chain::Map map_of(const Node* node) {
  if (op_of<BiasAdd>(node)) return Chain::Map::bias;
  if (op_of<BatchNormApply>(node)) return Chain::Map::norm;
  return Chain::Map::none;
}

class BackwardFusion {
 public:
  explicit BackwardFusion(const Graph& graph) : graph_(graph), rewriter_(graph) {}

  Graph run() {
    return rewriter_.run([this](const Node& node) { return rewrite(node); });
  }

 private:
  /// A backward chain as far as it has been found, in values of the old graph.
  struct Match {
    Chain chain;
    ValueId dy = 0;
    ValueId x = 0;
    ValueId slots = 0;
    /// The forward node whose parameters the chain needs, if any.
    const Node* map = nullptr;
  };

  std::optional<ValueIds> rewrite(const Node& node) {
    if (node.op.as<BatchNormApply>()) norms_[node.inputs[1]] = &node;
    if (node.op.as<BatchNormSums>() || node.op.as<BatchNormInputGrad>()) return fuse_norm(node);
    if (activation_of<UnaryGrad>(&node) != Activation::none) return fuse_activation(node);
    if (node.op.as<Sum>()) return fuse_bias_sum(node);
    if (is_fusable(node.op.as<MaxPoolGrad>()) && suits_chain(graph_.type(node.outputs[0]))) {
      const Match match = through_pooling(node.outputs[0]);
      return rewriter_.emit(ChainInputGrad{match.chain}, operands_of(match));
    }
    return std::nullopt;
  }

  [[nodiscard]] Match starting_at(ValueId gradient) const {
    Match match;
    match.chain.shape = graph_.type(gradient).shape;
    match.dy = gradient;
    return match;
  }

  [[nodiscard]] Match through_pooling(ValueId gradient) const {
    Match match = starting_at(gradient);
    const Node* node = graph_.producer(gradient);
    if (const auto* pooling = op_of<MaxPoolGrad>(node); is_fusable(pooling)) {
      match.chain.pooling = static_cast<const Pooling&>(*pooling);
      match.dy = node->inputs[0];
      match.slots = node->inputs[1];
    }
    return match;
  }

  [[nodiscard]] Match through_activation(const Node& node) const {
    Match match = through_pooling(node.inputs[1]);
    match.chain.activation = activation_of<UnaryGrad>(&node);
    match.x = node.inputs[0];
    return match;
  }

  static void extend_to(Match& match, const Node* map) {
    match.chain.map = map_of(map);
    match.map = map;
    match.x = map->inputs[0];
  }

  [[nodiscard]] ValueIds operands_of(const Match& match) const {
    ValueIds operands{match.dy};
    if (match.chain.rereads_input()) operands.push_back(match.x);
    if (match.chain.pools()) operands.push_back(match.slots);
    if (match.map) {
      operands.insert(operands.end(), match.map->inputs.begin() + 1, match.map->inputs.end());
    }
    return rewriter_.translate(operands);
  }

  std::optional<ValueIds> fuse_norm(const Node& node) {
    // The forward node is gone when nothing reads its result.
    const Node* norm = norms_[node.inputs[2]];
    if (!norm || !suits_chain(graph_.type(node.inputs[0]))) {
      return std::nullopt;
    }
    const Node* before = graph_.producer(node.inputs[1]);
    const bool activated = activation_of<UnaryGrad>(before) != Activation::none &&
                           before->inputs[0] == norm->outputs[0];
    Match match = activated ? through_activation(*before) : through_pooling(node.inputs[1]);
    extend_to(match, norm);
    ValueIds operands = operands_of(match);
    if (node.op.as<BatchNormSums>()) return rewriter_.emit(ChainSums{match.chain}, operands);
    operands.insert(operands.end(), {rewriter_[node.inputs[4]], rewriter_[node.inputs[5]]});
    return rewriter_.emit(ChainInputGrad{match.chain}, operands);
  }

  std::optional<ValueIds> fuse_activation(const Node& node) {
    if (!suits_chain(graph_.type(node.outputs[0]))) return std::nullopt;
    Match match = through_activation(node);
    const Node* before = graph_.producer(match.x);
    if (map_of(before) == Chain::Map::bias) extend_to(match, before);
    ValueIds outputs = rewriter_.emit(ChainInputGrad{match.chain}, operands_of(match));
    if (match.map) bias_grads_[node.outputs[0]] = outputs[1];
    return outputs;
  }

  std::optional<ValueIds> fuse_bias_sum(const Node& node) {
    const ValueId gradient = node.inputs[0];
    const TensorType& type = graph_.type(gradient);
    if (!suits_chain(type) ||
        node.op.attributes() != write_attributes(channel_sum_of(type.rank()))) {
      return std::nullopt;
    }
    if (bias_grads_.contains(gradient)) return ValueIds{bias_grads_[gradient]};
    const Match match = starting_at(gradient);
    return rewriter_.emit(ChainSums{match.chain}, operands_of(match));
  }

  const Graph& graph_;
  Rewriter rewriter_;
  /// Each forward batch norm, by its statistics.
  std::map<ValueId, const Node*> norms_;
  /// The channel sums that chains have already made, by the old gradient that they sum.
  std::map<ValueId, ValueId> bias_grads_;
};

}  // namespace

Graph fuse_backward_chains(const Graph& graph) { return BackwardFusion(graph).run(); }

Graph fuse_forward_chains(const Graph& graph) {
  const Readers readers(graph);
  Rewriter rewriter(graph);
  return rewriter.run([&](const Node& last) -> std::optional<ValueIds> {
    ChainForward chain;
    ValueIds operands;
    const Node* node = &last;
    const auto absorb = [&] {
      operands = node->inputs;
      node = readers.sole_source(operands[0]);
    };
    if (const auto* pooling = last.op.as<MaxPool>(); is_fusable(pooling)) {
      chain.pooling = static_cast<const Pooling&>(*pooling);
      chain.keeps_slots = !readers.of(last.outputs[1]).empty();
      absorb();
    }
    chain.activation = activation_of<Unary>(node);
    if (chain.activation != Activation::none) absorb();
    ValueId residual = 0;
    chain.adds_residual = !chain.pools() && adds_alike(graph, node);
    if (chain.adds_residual) {
      const size_t mapped =
          map_of(readers.sole_source(node->inputs[0])) == Chain::Map::none ? 1 : 0;
      residual = node->inputs[1 - mapped];
      operands = {node->inputs[mapped]};
      node = readers.sole_source(operands[0]);
    }
    chain.map = map_of(node);
    if (chain.map != Chain::Map::none) absorb();
    const bool is_bare =
        chain.map == Chain::Map::none && chain.activation == Activation::none && !chain.pools();
    if (is_bare || !suits_chain(graph.type(operands[0]))) return std::nullopt;
    chain.shape = graph.type(operands[0]).shape;
    if (chain.adds_residual) operands.insert(operands.begin() + 1, residual);
    return rewriter.emit(chain, rewriter.translate(operands));
  });
}

}  // namespace convoy::detail
