// Each node that reads z, the result of a widening 1x1 convolution, or its gradient is rewritten by
// the identities of ops/covariance.hpp. Only the norm's map still reads z, and so becomes the
// convolution's epilogue.
#include "ops/covariance.hpp"

#include <algorithm>
#include <map>

#include "ops/batch_norm.hpp"
#include "ops/binary.hpp"
#include "ops/chain.hpp"
#include "ops/conv.hpp"
#include "ops/convert.hpp"
#include "ops/linear.hpp"
#include "ops/reduce.hpp"
#include "ops/registry.hpp"
#include "plan/passes.hpp"
#include "plan/patterns.hpp"
#include "plan/rewrite.hpp"

namespace convoy::detail {
namespace {

class CovarianceRewrite {
 public:
  CovarianceRewrite(const Graph& graph, int64_t least_elements)
      : graph_(graph), least_elements_(least_elements), readers_(graph), rewriter_(graph) {}

  Graph run() {
    return rewriter_.run([this](const Node& node) { return rewrite(node); });
  }

 private:
  /// In the new graph.
  struct Projection {
    ValueId x, w, sums, h, moments;
    /// g^T x, by the old g.
    std::map<ValueId, ValueId> products = {};
  };

  std::optional<ValueIds> rewrite(const Node& node) {
    if (is_worth_rewriting(node)) projections_[node.outputs[0]] = project(node);
    if (node.op.as<Conv2dWeightGrad>() || node.op.as<Conv2dInputGrad>()) return gradient(node);
    if (!is_among(node.op, OpList<ChannelMoments, BatchNormSums>{})) return std::nullopt;
    const auto found = projections_.find(node.inputs[0]);
    if (found == projections_.end()) return std::nullopt;
    return node.op.as<BatchNormSums>() ? sums(node, found->second)
                                       : ValueIds{found->second.moments};
  }

  /// It spares five passes over z, and adds four over x and some small kernels.
  [[nodiscard]] bool is_worth_rewriting(const Node& node) const {
    const auto* conv = node.op.as<Conv2d>();
    if (!conv) return false;
    const ValueId z = node.outputs[0];
    const TensorType& w = graph_.type(node.inputs[1]);
    const auto is_of_a_norm = [](const Node* reader) {
      return reader && is_among(reader->op, BatchNormOps{});
    };
    return conv->groups == 1 && w.dim(2) * w.dim(3) == 1 && conv->window.stride == Size2{1, 1} &&
           conv->window.padding == Size2{0, 0} && w.dim(0) >= 3 * w.dim(1) && w.dim(0) % 8 == 0 &&
           w.dim(1) % 8 == 0 && w.size() > 0 && graph_.type(z).size() >= least_elements_ &&
           pixels_of(graph_.type(z)) <= most_fused_pixels && readers_.find<ChannelMoments>(z) &&
           std::ranges::all_of(readers_.of(z), is_of_a_norm);
  }

  ValueId one(const Op& op, const ValueIds& inputs) { return rewriter_.emit(op, inputs).front(); }

  /// A row for each pixel or filter.
  ValueId as_matrix(ValueId value) {
    const TensorType type = rewriter_.type(value);
    return one(Alias{{type.size() / type.dim(1), type.dim(1)}}, {value});
  }

  /// The two norms at the end of a residual block have one gradient.
  ValueId channel_sums(ValueId value) {
    const auto [made, is_new] = channel_sums_.try_emplace(value);
    if (is_new) made->second = one(channel_sum_of(4), {value});
    return made->second;
  }

  ValueId sum_over_pixels(ValueId a, ValueId b) {
    const bool is_narrow = rewriter_.type(a).dtype == DType::bf16;
    return one(is_narrow ? Op(WideMatmul{}) : Op(Matmul{.transpose_a = true}),
               {as_matrix(a), as_matrix(b)});
  }

  Projection project(const Node& conv) {
    const ValueId x = rewriter_[conv.inputs[0]], w = rewriter_[conv.inputs[1]];
    const ValueId sums = channel_sums(x);
    const ValueId wide = rewriter_.converted(as_matrix(w), rewriter_.type(sums).dtype);
    const ValueId h = one(Matmul{}, {wide, sum_over_pixels(x, x)});
    return {x, w, sums, h, one(ProjectedMoments{pixels_of(rewriter_.type(x))}, {w, h, sums})};
  }

  ValueIds sums(const Node& node, Projection& of) {
    const ValueId g = rewriter_[node.inputs[1]];
    const ValueId bias_grad = channel_sums(g);
    const ValueId gx = of.products[node.inputs[1]] = sum_over_pixels(g, of.x);
    return {bias_grad, one(ProjectedScaleGrad{}, {of.w, gx, bias_grad, rewriter_[node.inputs[2]]})};
  }

  std::optional<ValueIds> gradient(const Node& node) {
    const Node* dz = graph_.producer(node.inputs[0]);
    if (!op_of<BatchNormInputGrad>(dz) || !projections_.contains(dz->inputs[0]))
      return std::nullopt;
    const Projection& of = projections_.at(dz->inputs[0]);
    const ValueIds given = rewriter_.translate(dz->inputs);
    const auto with_norm = [&](ValueIds operands) {
      operands.insert(operands.end(), given.begin() + 2, given.end());
      return operands;
    };
    if (node.op.as<Conv2dWeightGrad>()) {
      const ValueId gx = of.products.at(dz->inputs[1]);
      return rewriter_.emit(ProjectedWeightGrad{}, with_norm({of.w, gx, of.h, of.sums}));
    }
    const ValueIds filters = rewriter_.emit(ProjectedFilters{}, with_norm({of.w}));
    const TensorType w = rewriter_.type(of.w);
    const ValueId of_x = one(Matmul{.transpose_a = true}, {as_matrix(filters[1]), as_matrix(of.w)});
    const ValueId offset =
        one(ProjectedOffset{}, with_norm({filters[0], filters[1], of_x, of.sums, of.moments}));
    const ValueId through_g = one(node.op, {given[1], filters[0]});
    const ValueId through_x = one(Conv2d{}, {of.x, one(Alias{{w.dim(1), w.dim(1), 1, 1}}, {of_x})});
    const ValueId shifted =
        one(Add{}, {rewriter_.converted(through_x, rewriter_.type(offset).dtype), offset});
    return rewriter_.emit(Add{}, {through_g, rewriter_.converted(shifted, w.dtype)});
  }

  const Graph& graph_;
  int64_t least_elements_;
  Readers readers_;
  Rewriter rewriter_;
  /// By the old z.
  std::map<ValueId, Projection> projections_;
  std::map<ValueId, ValueId> channel_sums_;
};

}  // namespace

Graph normalize_by_covariance(const Graph& graph, int64_t least_elements) {
  return CovarianceRewrite(graph, least_elements).run();
}

}  // namespace convoy::detail
