#include "nn/analysis/sample_mixing.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <span>

#include "convoy/error.hpp"
#include "nn/analysis/axis_tracking.hpp"
#include "ops/binary.hpp"
#include "ops/channel.hpp"
#include "ops/convert.hpp"
#include "ops/indexing.hpp"
#include "ops/linear.hpp"
#include "ops/pooling.hpp"
#include "ops/random.hpp"
#include "ops/registry.hpp"
#include "ops/sized.hpp"
#include "ops/unary.hpp"

namespace convoy::detail {
namespace {

using Elementwise = Join<ForEachUnaryFormula<Unary>, BinaryOps,
                         OpList<Convert, Detach, FullLike, Dropout, BroadcastTo>>;

/// Of an operator whose sizes set its values, and not only its shape.
const Sized* as_measuring(const Op& op) {
  if (const auto* values = op.as<SizeValues>()) return values;
  if (const auto* slicing = op.as<SliceTo>()) return slicing;
  return op.as<PadTo>();
}

/// Goes through the graph at twice its batch, and follows the index of the sample. A node must
/// carry that index along, and change in nothing else.
class SampleTracker {
 public:
  SampleTracker(const Graph& graph, const ValueIds& batched)
      : graph_(graph), samples_(2 * graph.type(batched.front()).dim(0)) {
    for (const ValueId input : graph.inputs()) doubled_[input] = graph.type(input);
    for (const ValueId input : batched) {
      doubled_[input].shape.front() *= 2;
      indices_[input] = {0, samples_};
    }
  }

  /// Throws a ShapeError if the node does not take the larger batch.
  bool follow(const Node& node) {
    Types operands;
    for (const ValueId input : node.inputs) operands.push_back(doubled_.at(input));
    const Types results = node.op.infer(operands);
    const Sized* sized = as_measuring(node.op);
    if (sized && sized->values(operands) != sized->values(graph_.types(node.inputs))) return false;

    const std::optional<TrackedIndex> index = index_in_result(node, results.front());
    if (!index && !holders_among(node).empty()) return false;
    for (size_t i = 0; i < results.size(); ++i) {
      // Second results, such as batch norm's statistics, may have no axis of samples.
      const bool holds_samples = index && (i == 0 || results[i].shape == results[0].shape);
      Shape expected = graph_.type(node.outputs[i]).shape;
      if (holds_samples) expected.at(index->axis) *= 2;
      if (results[i].shape != expected) return false;
      doubled_[node.outputs[i]] = results[i];
      if (holds_samples) indices_[node.outputs[i]] = *index;
    }
    return true;
  }

  [[nodiscard]] bool has_samples_first(ValueId value) const {
    const auto found = indices_.find(value);
    if (found == indices_.end()) return true;
    const auto [axis, count, inner] = found->second;
    return axis == 0 && doubled_.at(value).dim(0) == count * inner;
  }

 private:
  /// The operands that hold samples.
  [[nodiscard]] ValueIds holders_among(const Node& node) const {
    ValueIds holders;
    for (const ValueId input :
         std::span(node.inputs).first(value_operands(node.op, node.inputs.size()))) {
      if (indices_.contains(input)) holders.push_back(input);
    }
    return holders;
  }

  [[nodiscard]] std::optional<TrackedIndex> index_in_result(const Node& node,
                                                            const TensorType& y) const {
    const ValueIds holders = holders_among(node);
    if (holders.empty()) return node.op.as<BroadcastTo>() ? copies_in(node, y) : std::nullopt;
    const std::optional<TrackedIndex> index = index_from(holders.front(), node, y);
    const auto agrees = [&](ValueId other) { return index_from(other, node, y) == index; };
    return std::ranges::all_of(holders, agrees) ? index : std::nullopt;
  }

  /// Of a constant that is repeated for each sample, as a class token is.
  [[nodiscard]] std::optional<TrackedIndex> copies_in(const Node& node, const TensorType& y) const {
    const Shape& single = graph_.type(node.outputs.front()).shape;
    const auto grown = std::ranges::mismatch(y.shape, single).in1;
    if (grown == y.shape.end() || *grown % samples_ != 0) return {};
    return TrackedIndex{static_cast<size_t>(grown - y.shape.begin()), samples_, *grown / samples_};
  }

  [[nodiscard]] std::optional<TrackedIndex> index_from(ValueId operand, const Node& node,
                                                       const TensorType& y) const {
    const Op& op = node.op;
    const TensorType& x = doubled_.at(operand);
    TrackedIndex index = indices_.at(operand);
    if (op.as<BatchedMatmul>() && std::cmp_greater_equal(index.axis + 2, x.rank()))
      return std::nullopt;
    if (is_among(op, Elementwise{}) || op.as<BatchedMatmul>()) {
      index.axis += y.rank() - x.rank();
      return index;
    }
    const bool is_first = operand == node.inputs.front();
    if (const auto* taking = op.as<Take>(); taking && !is_first) {
      index.axis = forward_axis(taking->axis, y.rank());
      return index;
    }
    if (works_on_axes(op)) return index_after(op, x, y, index);

    // The rest treat each row or picture of their first operand alone. Any other operand is a
    // weight, or else places within those pictures.
    const bool is_weight = std::ranges::count(std::span(node.inputs).subspan(1), operand) > 0 &&
                           !is_among(op, OpList<PoolIndices, Unpool>{});
    const auto* product = op.as<Matmul>();
    const bool has_rows = index.axis == 0 && !(product && product->transpose_a);
    return has_rows && !is_weight ? std::optional(index) : std::nullopt;
  }

  const Graph& graph_;
  int64_t samples_;
  std::map<ValueId, TensorType> doubled_;
  std::map<ValueId, TrackedIndex> indices_;
};

}  // namespace

bool keeps_samples_apart(const Graph& graph, const ValueIds& batched) try {
  SampleTracker tracker(graph, batched);
  for (const Node& node : graph.nodes()) {
    if (!tracker.follow(node)) return false;
  }
  return std::ranges::all_of(graph.outputs(),
                             [&](ValueId output) { return tracker.has_samples_first(output); });
} catch (const ShapeError&) {
  return false;
}

}  // namespace convoy::detail
