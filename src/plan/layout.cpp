#include <ranges>
#include <set>

#include "ops/binary.hpp"
#include "ops/convert.hpp"
#include "ops/indexing.hpp"
#include "ops/linear.hpp"
#include "ops/reduce.hpp"
#include "ops/registry.hpp"
#include "ops/unary.hpp"
#include "plan/memory.hpp"
#include "plan/passes.hpp"
#include "plan/patterns.hpp"
#include "plan/views.hpp"

namespace convoy::detail {
namespace {

bool makes_a_view(const Node& node) {
  return is_among(node.op, OpList<Reshape, Detach, Permute, Broadcast>{});
}

/// The views of state that are read after some state has been written. They would change along with
/// it, so they are taken of a copy.
std::set<ValueId> views_outlasting_state(const Graph& graph) {
  const ValueIds owners = memory_owners(graph);
  std::set<ValueId> state, found;
  for (ValueId value = 0; value < std::ssize(owners); ++value) {
    if (owners[value] != value) state.insert({value, owners[value]});
  }
  // Counted from the end, so that less is later.
  int writes = 0;
  std::vector<int> last_read(graph.value_count(), INT32_MAX);
  for (const ValueId output : graph.outputs()) last_read[output] = 0;
  for (const Node& node : std::views::reverse(graph.nodes())) {
    const int read = makes_a_view(node) ? last_read[node.outputs[0]] : writes;
    if (read < writes && state.contains(node.inputs[0])) found.insert(node.outputs[0]);
    for (const ValueId input : node.inputs) last_read[input] = std::min(last_read[input], read);
    if (writes_state(node)) ++writes;
  }
  return found;
}

class LayoutSettler {
 public:
  explicit LayoutSettler(const Graph& graph)
      : graph_(graph),
        outlasting_(views_outlasting_state(graph)),
        outputs_(graph.outputs().begin(), graph.outputs().end()),
        rewriter_(graph),
        arranger_(rewriter_) {}

  Graph run() {
    return rewriter_.run([this](const Node& node) -> ValueIds {
      std::optional<View> view = makes_a_view(node) ? view_made_by(node) : run_on_views(node);
      if (!view) return run_natively(node);
      const ValueId result = node.outputs[0];
      view->shape = graph_.type(result).shape;
      views_[result] = *view;
      return {outputs_.contains(result) ? native(result) : Rewriter::dropped};
    });
  }

 private:
  View view_of(ValueId old) {
    if (const auto found = views_.find(old); found != views_.end()) return found->second;
    const TensorType& type = graph_.type(old);
    return View::of(rewriter_.converted(rewriter_[old], type.dtype), type.shape,
                    native_order(type.rank()));
  }

  ValueId native(ValueId old) {
    return arranger_.arranged(view_of(old), native_order(graph_.type(old).rank()));
  }

  View view_made_by(const Node& node) {
    View view = view_of(node.inputs[0]);
    if (outlasting_.contains(node.outputs[0]))
      view.base = rewriter_.emit(Convert{rewriter_.type(view.base).dtype}, {view.base})[0];
    if (const auto* spread = node.op.as<Broadcast>())
      return arranger_.broadcast(view, spread->shape);
    const auto* permute = node.op.as<Permute>();
    if (!permute) return view;
    AxisOrder axes;
    for (const int64_t axis : permute->order)
      axes.push_back(static_cast<int>(forward_axis(axis, std::ssize(view.shape))));
    return arranger_.permuted(view, axes);
  }

  /// The order of the first operand that is as large as the work, unless that is the native one.
  std::optional<AxisOrder> foreign_order(const Node& node, const Shape& work) {
    for (const ValueId input : node.inputs) {
      if (graph_.type(input).shape != work) continue;
      const View view = view_of(input);
      if (!view.repeats())
        return view.lies_in(native_order(work.size())) ? std::nullopt : view.order();
    }
    return std::nullopt;
  }

  /// Elementwise operators and reductions work in whatever order their data has.
  std::optional<View> run_on_views(const Node& node) {
    if (std::ranges::none_of(node.inputs, [&](ValueId input) { return views_.contains(input); }))
      return std::nullopt;
    if (is_among(node.op, Join<ForEachUnaryFormula<Unary>, OpList<Convert>>{})) {
      View view = view_of(node.inputs[0]);
      if (!view.repeats() && view.lies_in(native_order(view.shape.size()))) return std::nullopt;
      view.base = rewriter_.emit(node.op, {view.base})[0];
      return view;
    }
    if (is_among(node.op, Join<ForEachUnaryFormula<UnaryGrad>, BinaryOps>{})) return combine(node);
    if (const auto* sum = node.op.as<Sum>()) return reduce(node, *sum);
    if (const auto* mean = node.op.as<Mean>()) return reduce(node, *mean);
    if (const auto* largest = node.op.as<Max>()) return reduce(node, *largest);
    return std::nullopt;
  }

  std::optional<View> combine(const Node& node) {
    const Shape& shape = graph_.type(node.outputs[0]).shape;
    const std::optional<AxisOrder> order = foreign_order(node, shape);
    if (!order) return std::nullopt;
    ValueIds operands;
    for (const ValueId input : node.inputs) {
      View view = view_of(input);
      view.shape.insert(view.shape.begin(), shape.size() - view.shape.size(), 1);
      operands.push_back(arranger_.arranged(view, *order));
    }
    return View::of(rewriter_.emit(node.op, operands)[0], shape, *order);
  }

  template <class Definition>
  std::optional<View> reduce(const Node& node, const Definition& op) {
    const TensorType& x = graph_.type(node.inputs[0]);
    const std::optional<AxisOrder> order = foreign_order(node, x.shape);
    if (!order) return std::nullopt;
    Definition moved{{.keep_axes = true}};
    for (int position = 0; position < x.rank(); ++position) {
      if (op.reduced_axes(x)[(*order)[position]])
        moved.axes.push_back(stored_axis(x.rank(), position));
    }
    const ValueId operand = arranger_.arranged(view_of(node.inputs[0]), *order);
    return View::of(rewriter_.emit(moved, {operand})[0], op.kept_shape(x), *order);
  }

  /// A matrix, or each of a stack, may be read transposed.
  template <class Product>
  ValueIds multiply(const Node& node, Product product) {
    const auto operand = [&](ValueId old, bool& is_transposed) {
      const View view = view_of(old);
      AxisOrder order = native_order(view.shape.size());
      if (view.lies_in(order)) return native(old);
      std::swap(order.back(), order[order.size() - 2]);
      if (!view.lies_in(order)) return native(old);
      is_transposed = !is_transposed;
      return arranger_.arranged(view, order);
    };
    const ValueIds operands{operand(node.inputs[0], product.transpose_a),
                            operand(node.inputs[1], product.transpose_b)};
    return rewriter_.emit(product, operands);
  }

  ValueIds run_natively(const Node& node) {
    if (const auto* product = node.op.as<Matmul>()) return multiply(node, *product);
    if (const auto* product = node.op.as<StackedMatmul>()) return multiply(node, *product);
    // Convert reads borrowed memory as it lies.
    if (node.op.as<Convert>() && !views_.contains(node.inputs[0]) &&
        !graph_.type(node.inputs[0]).is_packed())
      return rewriter_.emit(node.op, rewriter_.translate(node.inputs));
    ValueIds operands;
    for (const ValueId input : node.inputs) operands.push_back(native(input));
    return rewriter_.emit(node.op, operands);
  }

  const Graph& graph_;
  std::set<ValueId> outlasting_, outputs_;
  Rewriter rewriter_;
  Arranger arranger_;
  /// By old value. Those that are not here are translated as usual.
  std::map<ValueId, View> views_;
};

}  // namespace

Graph settle_layouts(const Graph& graph) { return LayoutSettler(graph).run(); }

Graph separate_outputs(const Graph& graph) {
  const ValueIds owners = memory_owners(graph);
  std::set<ValueId> taken(graph.inputs().begin(), graph.inputs().end());
  Graph separated = graph;
  for (size_t i = 0; i < graph.outputs().size(); ++i) {
    const ValueId output = graph.outputs()[i];
    if (taken.insert(owners[output]).second) continue;
    separated.replace_output(i, separated.add(Convert{graph.type(output).dtype}, {output}).front());
  }
  return separated;
}

}  // namespace convoy::detail
