// A residual block ends in relu(batch_norm(x) + shortcut). To find the signs again, its backward
// pass would have to read the result or both terms. A bit of each element takes a sixteenth of
// that.
#include "ops/signs.hpp"

#include <algorithm>
#include <map>

#include "ops/batch_norm.hpp"
#include "ops/chain.hpp"
#include "ops/reduce.hpp"
#include "ops/unary.hpp"
#include "plan/passes.hpp"
#include "plan/patterns.hpp"
#include "plan/rewrite.hpp"

namespace convoy::detail {
namespace {

class SignKeeper {
 public:
  explicit SignKeeper(const Graph& graph) : graph_(graph), readers_(graph), rewriter_(graph) {}

  Graph run() {
    return rewriter_.run([this](const Node& node) -> std::optional<ValueIds> {
      if (const auto made = moved_.find(&node); made != moved_.end()) return made->second;
      if (node.op.as<UnaryGrad<Relu>>() && signs_.contains(node.inputs[0])) return mask(node);
      if (!node.op.as<Unary<Relu>>() || !is_sum_of_a_block(node.inputs[0])) return std::nullopt;
      ValueIds results = rewriter_.emit(node.op, rewriter_.translate(node.inputs));
      signs_[node.inputs[0]] = rewriter_.emit(KeepSigns{}, results).front();
      return results;
    });
  }

 private:
  [[nodiscard]] bool is_sum_of_a_block(ValueId sum) const {
    const TensorType& type = graph_.type(sum);
    const Node* add = graph_.producer(sum);
    const auto is_normalized = [&](ValueId term) {
      return op_of<BatchNormApply>(graph_.producer(term)) != nullptr;
    };
    return adds_alike(graph_, add) && std::ranges::any_of(add->inputs, is_normalized) &&
           type.dtype == DType::bf16 && suits_chain(type) && type.dim(1) % signs_in_byte == 0 &&
           readers_.find<UnaryGrad<Relu>>(sum);
  }

  /// Both terms may have a norm. Their sums move up to the gradient, so that one program takes all.
  ValueIds mask(const Node& node) {
    const ValueId old = node.outputs[0];
    ValueIds g = rewriter_.emit(MaskBySigns{}, {rewriter_[node.inputs[1]], signs_[node.inputs[0]]});
    for (const Node* reader : readers_.of(old)) {
      if (!op_of<BatchNormSums>(reader) && !op_of<Sum>(reader)) continue;
      ValueIds operands;
      for (const ValueId input : reader->inputs)
        operands.push_back(input == old ? g.front() : rewriter_[input]);
      moved_[reader] = rewriter_.emit(reader->op, operands, reader->layer);
    }
    return g;
  }

  const Graph& graph_;
  Readers readers_;
  Rewriter rewriter_;
  /// By the old value that relu is applied to.
  std::map<ValueId, ValueId> signs_;
  std::map<const Node*, ValueIds> moved_;
};

}  // namespace

Graph keep_signs_of_residuals(const Graph& graph) { return SignKeeper(graph).run(); }

}  // namespace convoy::detail
