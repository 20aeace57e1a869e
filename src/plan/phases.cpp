// The first layer of many networks has long filters, a stride and three channels, which no tensor
// core can load as they lie. Its forward pass and its weight's gradient share one copy of the
// picture, in which the stride's phases are channels.
#include "ops/phases.hpp"

#include <map>

#include "ops/conv.hpp"
#include "ops/convert.hpp"
#include "plan/passes.hpp"
#include "plan/patterns.hpp"
#include "plan/rewrite.hpp"

namespace convoy::detail {
namespace {

/// Of the filters over phases, whose channels fill whole packs.
Shape filters_over_phases(const ConvProblem& conv) {
  const auto [down, across] = conv.window.stride;
  return {conv.w.dim(0), round_up(down * across * conv.w.dim(1), 8), ceil_div(conv.w.dim(2), down),
          ceil_div(conv.w.dim(3), across)};
}

bool gains_from_phases(const ConvProblem& conv, int64_t least_elements) {
  const Shape w = filters_over_phases(conv);
  // With fewer taps, the copy costs more than the products gain.
  return conv.groups == 1 && conv.window.dilation == Size2{1, 1} &&
         conv.window.stride != Size2{1, 1} && conv.x.dim(1) % 8 != 0 && w[0] % 8 == 0 &&
         w[1] <= 64 && w[2] * w[3] >= 9 && conv.y.size() >= least_elements;
}

class PhaseRewrite {
 public:
  PhaseRewrite(const Graph& graph, int64_t least_elements)
      : graph_(graph), least_elements_(least_elements), readers_(graph), rewriter_(graph) {}

  Graph run() {
    return rewriter_.run([this](const Node& node) -> std::optional<ValueIds> {
      const bool is_forward = node.op.as<Conv2d>() != nullptr;
      if (!is_forward && !node.op.as<Conv2dWeightGrad>()) return std::nullopt;
      const ValueId x = node.inputs[is_forward ? 0 : 1];
      const ConvProblem conv =
          ConvProblem::of(node.op, graph_.types(node.inputs), graph_.type(node.outputs[0]));
      if (!gains_from_phases(conv, least_elements_) || !readers_.find<Conv2dWeightGrad>(x, 1))
        return std::nullopt;
      const Phases filters{conv.window.stride, filters_over_phases(conv), conv.w.dtype};
      const ValueId phases = phases_of(x, conv);
      if (is_forward) {
        const ValueId w = rewriter_.emit(SplitPhases{filters}, {rewriter_[node.inputs[1]]}).front();
        return rewriter_.emit(Conv2d{}, {phases, w});
      }
      const ValueIds dw = rewriter_.emit(Conv2dWeightGrad{{{}, filters.shape}},
                                         {rewriter_[node.inputs[0]], phases});
      return rewriter_.emit(JoinPhases{{filters.stride, conv.w.shape, conv.w.dtype}}, dw);
    });
  }

 private:
  ValueId phases_of(ValueId x, const ConvProblem& conv) {
    const Shape w = filters_over_phases(conv);
    const Shape shape{conv.x.dim(0), w[1], conv.y.dim(2) + w[2] - 1, conv.y.dim(3) + w[3] - 1};
    const Op split = SplitPhases{{conv.window.stride, shape, conv.x.dtype}, conv.window.padding};
    const auto [made, is_new] = phases_.try_emplace({x, to_string(split)});
    if (is_new) made->second = rewriter_.emit(split, {rewriter_[before_narrowing(x)]}).front();
    return made->second;
  }

  /// An input of the graph is in memory anyway, and the copy can narrow it.
  [[nodiscard]] ValueId before_narrowing(ValueId x) const {
    const Node* cast = graph_.producer(x);
    if (!op_of<Convert>(cast) || graph_.type(x).dtype != DType::bf16) return x;
    const ValueId source = cast->inputs[0];
    const TensorType& type = graph_.type(source);
    return !graph_.producer(source) && type.dtype == DType::f32 && type.is_native() ? source : x;
  }

  const Graph& graph_;
  int64_t least_elements_;
  Readers readers_;
  Rewriter rewriter_;
  std::map<std::pair<ValueId, std::string>, ValueId> phases_;
};

}  // namespace

Graph convolve_phases(const Graph& graph, int64_t least_elements) {
  return PhaseRewrite(graph, least_elements).run();
}

}  // namespace convoy::detail
