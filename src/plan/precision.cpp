#include <algorithm>

#include "plan/passes.hpp"
#include "plan/rewrite.hpp"

namespace convoy::detail {

Graph lower_precision(const Graph& graph) {
  Rewriter rewriter(graph);
  return rewriter.run([&](const Node& node) -> std::optional<ValueIds> {
    const Precision precision = node.op.precision();
    if (precision == Precision::any) return std::nullopt;

    // Only what the caller left in float32 is this pass's to change.
    ValueIds inputs = rewriter.translate(node.inputs);
    const auto is_free = [&](size_t i) { return graph.type(node.inputs[i]).dtype == DType::f32; };
    const size_t data = std::min(node.op.data_operands(), inputs.size());
    bool narrow = precision != Precision::full;
    const size_t deciding = precision == Precision::follows         ? data
                            : precision == Precision::follows_first ? 1
                                                                    : 0;
    for (size_t i = 0; i < deciding; ++i) {
      if (is_free(i) && rewriter.type(inputs[i]).dtype != DType::bf16) narrow = false;
    }
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!is_free(i)) continue;
      inputs[i] = rewriter.converted(inputs[i], narrow && i < data ? DType::bf16 : DType::f32);
    }
    return rewriter.emit(node.op, inputs);
  });
}

}  // namespace convoy::detail
