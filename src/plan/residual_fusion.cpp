#include <map>

#include "ops/batch_norm.hpp"
#include "ops/chain.hpp"
#include "ops/residual.hpp"
#include "ops/unary.hpp"
#include "plan/passes.hpp"
#include "plan/patterns.hpp"
#include "plan/rewrite.hpp"

namespace convoy::detail {
namespace {

class ResidualFusion {
 public:
  explicit ResidualFusion(const Graph& graph) : graph_(graph), readers_(graph), rewriter_(graph) {}

  Graph run() {
    return rewriter_.run([this](const Node& node) -> std::optional<ValueIds> {
      if (node.op.as<Unary<Relu>>()) return fuse_forward(node);
      if (node.op.as<UnaryGrad<Relu>>()) return fuse_backward(node);
      if (!node.op.as<BatchNormSums>()) return std::nullopt;
      const auto made = sums_.find(node.inputs);
      return made == sums_.end() ? std::nullopt : std::optional(made->second);
    });
  }

 private:
  struct Block {
    std::vector<const Node*> norms;
    /// In the new graph.
    ValueId signs = 0;

    [[nodiscard]] ResidualEnd end() const { return {norms.size() == 2}; }
  };

  [[nodiscard]] const Node* norm_giving(ValueId value) const {
    const Node* node = readers_.sole_source(value);
    return op_of<BatchNormApply>(node) ? node : nullptr;
  }

  std::optional<ValueIds> fuse_forward(const Node& relu) {
    const ValueId sum = relu.inputs[0];
    const TensorType& type = graph_.type(sum);
    const Node* add = graph_.producer(sum);
    if (!adds_alike(graph_, add) || type.dtype != DType::bf16 || !suits_chain(type) ||
        type.dim(1) % ResidualEnd::signs_in_byte != 0 || readers_.of(sum).size() != 2 ||
        !readers_.find<UnaryGrad<Relu>>(sum)) {
      return std::nullopt;
    }
    ValueIds operands = add->inputs;
    if (!norm_giving(operands[0])) std::swap(operands[0], operands[1]);
    Block block;
    for (const size_t term : {0, 1}) {
      const Node* norm = norm_giving(operands[term]);
      if (!norm) break;
      block.norms.push_back(norm);
      operands[term] = norm->inputs[0];
      operands.insert(operands.end(), norm->inputs.begin() + 1, norm->inputs.end());
    }
    if (block.norms.empty()) return std::nullopt;
    ValueIds results = rewriter_.emit(ResidualForward{block.end()}, rewriter_.translate(operands));
    block.signs = results[1];
    blocks_[sum] = block;
    return results;
  }

  std::optional<ValueIds> fuse_backward(const Node& relu_grad) {
    const auto found = blocks_.find(relu_grad.inputs[0]);
    if (found == blocks_.end()) return std::nullopt;
    const Block& block = found->second;
    const Node* add = readers_.sole_source(relu_grad.inputs[1]);
    const ValueIds terms = adds_alike(graph_, add) ? add->inputs : ValueIds{relu_grad.inputs[1]};

    ValueIds operands{rewriter_[terms[0]], block.signs};
    for (const Node* norm : block.norms) {
      operands.insert(operands.end(), {rewriter_[norm->inputs[0]], rewriter_[norm->inputs[1]]});
    }
    if (terms.size() == 2) operands.push_back(rewriter_[terms[1]]);
    ValueIds results = rewriter_.emit(ResidualGrad{block.end()}, operands);
    for (size_t i = 0; i < block.norms.size(); ++i) {
      const ValueIds& inputs = block.norms[i]->inputs;
      sums_[{inputs[0], relu_grad.outputs[0], inputs[1]}] = {results[1 + 2 * i],
                                                             results[2 + 2 * i]};
    }
    return results;
  }

  const Graph& graph_;
  Readers readers_;
  Rewriter rewriter_;
  /// By the old value that relu is applied to.
  std::map<ValueId, Block> blocks_;
  /// The results that stand for a BatchNormSums, by its old operands.
  std::map<ValueIds, ValueIds> sums_;
};

}  // namespace

Graph fuse_residual_blocks(const Graph& graph) { return ResidualFusion(graph).run(); }

}  // namespace convoy::detail
