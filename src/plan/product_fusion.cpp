#include <algorithm>
#include <map>

#include "ops/batch_norm.hpp"
#include "ops/chain.hpp"
#include "ops/convert.hpp"
#include "ops/product.hpp"
#include "ops/registry.hpp"
#include "ops/unary.hpp"
#include "plan/passes.hpp"
#include "plan/patterns.hpp"
#include "plan/pointwise_terms.hpp"
#include "plan/rewrite.hpp"

namespace convoy::detail {
namespace {

class ProductFusion {
 public:
  ProductFusion(const Graph& graph, const Fusions& fusions)
      : graph_(graph), fusions_(fusions), readers_(graph), rewriter_(graph) {}

  Graph run() {
    return rewriter_.run([this](const Node& node) -> std::optional<ValueIds> {
      if (const auto made = made_.find(&node); made != made_.end()) return ValueIds{made->second};
      if (const auto* chain = node.op.as<ChainForward>()) return fuse_map(node, *chain);
      if (const auto* chain = node.op.as<ChainInputGrad>()) return fuse_mask(node, *chain);
      if (!fusions_.product_sums) return std::nullopt;
      if (const auto* chain = node.op.as<ChainSums>()) return fuse_sums(node, *chain);
      return node.op.as<Conv2d>() ? fuse_moments(node) : std::nullopt;
    });
  }

 private:
  /// Whether the node is one of `Cores`, on operands of the type that is fused.
  template <class... Cores>
  [[nodiscard]] bool is_core(const Node* node) const {
    if (!node || !is_among(node->op, OpList<Cores...>{})) return false;
    const auto suits = [&](const TensorType& type) {
      return type.dtype == fusions_.products && type.size() > 0;
    };
    return std::ranges::all_of(graph_.types(node->inputs), suits) &&
           suits_chain(graph_.type(node->outputs[0]));
  }

  /// Puts the node, whose first operand is a core's result, at that core's end.
  std::optional<ValueIds> append(const Node& node, const Epilogue& epilogue) {
    const Node* core = readers_.sole_source(node.inputs[0]);
    if (!is_core<Conv2d, Conv2dInputGrad, Matmul>(core)) return std::nullopt;
    ValueIds operands = core->inputs;
    operands.insert(operands.end(), node.inputs.begin() + 1, node.inputs.end());
    operands = rewriter_.translate(operands);
    const Product product{epilogue, core->op};
    if (product.has_narrow_bias(*fusions_.products))
      operands.push_back(rewriter_.converted(operands.back(), DType::bf16));
    return rewriter_.emit(product, operands, core->layer);
  }

  /// Whether all that reads the value is elementwise work that no product takes.
  [[nodiscard]] bool is_read_by_programs(ValueId value) const {
    return std::ranges::all_of(readers_.of(value), [&](const Node* reader) {
      if (op_of<Alias>(reader)) return is_read_by_programs(reader->outputs[0]);
      const auto* chain = op_of<ChainForward>(reader);
      return reader && !(chain && chain->adds_residual) &&
             fragment_of(graph_, *reader, *fusions_.pointwise).has_value();
    });
  }

  /// Such a program takes the value's sums on the way.
  [[nodiscard]] bool is_made_by_a_program(ValueId value) const {
    const Node* maker = graph_.producer(value);
    if (op_of<Alias>(maker) || op_of<Convert>(maker)) return is_made_by_a_program(maker->inputs[0]);
    return fusions_.pointwise && maker && !is_among(maker->op, ChainOps{}) &&
           fragment_of(graph_, *maker, *fusions_.pointwise);
  }

  std::optional<ValueIds> fuse_map(const Node& node, const ChainForward& chain) {
    if (chain.pools() || chain.map == Chain::Map::norm ||
        chain.activation == Chain::Activation::gelu) {
      return std::nullopt;
    }
    // Most vendors' kernels add a bias in a pass of its own, and a program does it on the way. A
    // gate's convolution is so small that Convoy's own kernel takes it.
    const bool is_a_gate = chain.shape.size() == 4 && chain.shape[2] * chain.shape[3] == 1;
    if (fusions_.pointwise && fusions_.product_sums && !chain.adds_residual && !is_a_gate &&
        chain.activation == Chain::Activation::none && is_read_by_programs(node.outputs[0]))
      return std::nullopt;
    return append(node, {.adds_residual = chain.adds_residual,
                         .adds_bias = chain.map == Chain::Map::bias,
                         .rectifies = chain.activation == Chain::Activation::relu});
  }

  std::optional<ValueIds> fuse_mask(const Node& node, const Chain& chain) {
    const bool only_masks = !chain.pools() && chain.map == Chain::Map::none &&
                            chain.activation == Chain::Activation::relu;
    return only_masks ? append(node, {.masks = true}) : std::nullopt;
  }

  std::optional<ValueIds> fuse_moments(const Node& conv) {
    const Node* moments = readers_.find<ChannelMoments>(conv.outputs[0]);
    if (!moments || !is_core<Conv2d>(&conv)) return std::nullopt;
    ValueIds results =
        rewriter_.emit(Product{{.gives_moments = true}, conv.op}, rewriter_.translate(conv.inputs));
    made_[moments] = results[1];
    return results;
  }

  /// A bias's gradient comes before its weight's, which moves up to it.
  std::optional<ValueIds> fuse_sums(const Node& sums, const Chain& chain) {
    if (chain.pools() || chain.rereads_input() || is_made_by_a_program(sums.inputs[0]))
      return std::nullopt;
    for (const Node* reader : readers_.of(sums.inputs[0])) {
      if (!is_core<Conv2dWeightGrad, Matmul>(reader) || reader < &sums || made_.contains(reader))
        continue;
      const auto* matmul = reader->op.as<Matmul>();
      if (reader->inputs[0] != sums.inputs[0] || (matmul && !matmul->transpose_a) ||
          rewriter_[reader->inputs[1]] == Rewriter::dropped) {
        continue;
      }
      const ValueIds results = rewriter_.emit(Product{{.gives_sums = true}, reader->op},
                                              rewriter_.translate(reader->inputs));
      made_[reader] = results[0];
      return ValueIds{results[1]};
    }
    return std::nullopt;
  }

  const Graph& graph_;
  Fusions fusions_;
  Readers readers_;
  Rewriter rewriter_;
  /// The results of the old nodes that an earlier product has already made.
  std::map<const Node*, ValueId> made_;
};

}  // namespace

Graph differentiate_relu_by_result(const Graph& graph, const Fusions& fusions) {
  const Readers readers(graph);
  Rewriter rewriter(graph);
  return rewriter.run([&](const Node& node) -> std::optional<ValueIds> {
    if (!node.op.as<UnaryGrad<Relu>>()) return std::nullopt;
    const ValueId x = node.inputs[0];
    const ValueId dy = node.inputs[1];
    const Node* relu = readers.find<Unary<Relu>>(x);
    // These two chains store no result of relu, and recompute it.
    const bool is_recomputed =
        op_of<BatchNormApply>(graph.producer(x)) || op_of<MaxPoolGrad>(graph.producer(dy));
    if (!relu || relu > &node || is_recomputed || graph.type(x).dtype != fusions.products)
      return std::nullopt;
    return rewriter.emit(node.op, rewriter.translate({relu->outputs[0], dy}));
  });
}

Graph fuse_products(const Graph& graph, const Fusions& fusions) {
  return ProductFusion(graph, fusions).run();
}

}  // namespace convoy::detail
