// Follows each channel back through the nodes that only move it, to the tensor that first had it.
// A node that something was followed through is left without readers, for remove_dead_nodes.
#include <algorithm>
#include <set>
#include <utility>

#include "ops/convert.hpp"
#include "ops/indexing.hpp"
#include "plan/memory.hpp"
#include "plan/passes.hpp"
#include "plan/patterns.hpp"
#include "plan/rewrite.hpp"

namespace convoy::detail {
namespace {

/// Where a channel comes from. By default it is zero.
struct Origin {
  ValueId value = Rewriter::dropped;
  int64_t place = 0;

  [[nodiscard]] bool is_zero() const { return value == Rewriter::dropped; }
};
using Origins = std::vector<Origin>;

/// The length of the axis that memory has innermost.
int64_t row_length(const TensorType& type) {
  return type.dim(stored_axis(type.rank(), type.rank() - 1));
}

/// For each element in a row of the view's copy, its place in the row that it is read from. Nothing
/// unless the view only reorders the elements within rows of this length.
std::optional<Shape> shuffle_of(const TensorType& view, int64_t length) {
  Shape places{0};
  int64_t passed = length;
  for (int position = view.rank() - 1; position >= 0; --position) {
    const int axis = stored_axis(view.rank(), position);
    const int64_t inner = std::ssize(places), extent = view.dim(axis);
    const int64_t stride = view.strides()[axis];
    if (inner == length) {
      if (stride != std::exchange(passed, passed * extent)) return std::nullopt;
      continue;
    }
    if (length % (inner * extent) != 0) return std::nullopt;
    for (int64_t i = inner; i < inner * extent; ++i)
      places.push_back(places[i % inner] + i / inner * stride);
  }
  const bool is_within = std::ssize(places) == length && std::ranges::max(places) < length;
  return is_within ? std::optional(places) : std::nullopt;
}

class ChannelGatherer {
 public:
  ChannelGatherer(const Graph& graph, const Fusions& fusions)
      : graph_(graph), narrowest_(*fusions.pointwise), readers_(graph), rewriter_(graph) {}

  Graph run() {
    return rewriter_.run([this](const Node& node) -> std::optional<ValueIds> {
      if (writes_state(node)) known_.clear();
      has_followed_ = false;
      const std::optional<Origins> origins = origins_of_result(node);
      if (!origins) return std::nullopt;
      GatherChannels gather{.shape = graph_.type(node.outputs[0]).shape};
      ValueIds operands;
      for (const Origin& origin : *origins) {
        const auto operand = std::ranges::find(operands, origin.value) - operands.begin();
        if (!origin.is_zero() && operand == std::ssize(operands)) operands.push_back(origin.value);
        gather.add(origin.is_zero() ? GatherChannels::zero : operand, origin.place);
      }
      if (operands.empty() || operands.size() > GatherChannels::most_operands) return std::nullopt;
      known_[node.outputs[0]] = *origins;
      // On their own, these two may need no pass at all.
      if (!has_followed_ && (node.op.as<Concat>() || node.op.as<Slice>())) return std::nullopt;
      gathered_.insert(node.outputs[0]);
      return rewriter_.emit(gather, rewriter_.translate(operands));
    });
  }

 private:
  /// Whether the node works along the innermost axis of `whole`.
  static bool is_along_rows(int64_t axis, const TensorType& whole) {
    return std::cmp_equal(forward_axis(axis, whole.rank()),
                          stored_axis(whole.rank(), whole.rank() - 1));
  }

  [[nodiscard]] bool suits(ValueId value) const {
    const TensorType& type = graph_.type(value);
    return (type.dtype == DType::f32 || type.dtype == narrowest_) && type.rank() > 1 &&
           type.size() > 0 && row_length(type) <= GatherChannels::most_channels;
  }

  [[nodiscard]] bool only_moves_channels(const Node* node) const {
    if (op_of<Alias>(node)) return is_only_moved(node->outputs[0]);
    if (op_of<Convert>(node)) return !graph_.type(node->inputs[0]).is_native();
    if (op_of<Slice>(node) || op_of<Concat>(node) || op_of<SliceGrad>(node)) return true;
    const auto is_padded = [&](ValueId term) { return op_of<SliceGrad>(graph_.producer(term)); };
    return adds_alike(graph_, node) && std::ranges::any_of(node->inputs, is_padded);
  }

  /// A value that has to be stored anyway is better read than followed.
  [[nodiscard]] bool is_only_moved(ValueId value) const {
    return std::ranges::all_of(readers_.of(value),
                               [&](const Node* reader) { return only_moves_channels(reader); });
  }

  /// Of the rows of this length in the value's memory.
  Origins origins_of(ValueId value, int64_t length, const Node& reader) {
    value = sources_[value];
    const auto found = known_.find(value);
    if (found != known_.end() && std::ssize(found->second) == length && is_only_moved(value) &&
        (gathered_.contains(value) || graph_.producer(value)->op.name() != reader.op.name())) {
      has_followed_ = true;
      return found->second;
    }
    Origins origins(length);
    for (int64_t i = 0; i < length; ++i) origins[i] = {value, i};
    return origins;
  }

  Origins origins_of(ValueId value, const Node& reader) {
    return origins_of(value, row_length(graph_.type(value)), reader);
  }

  std::optional<Origins> origins_of_result(const Node& node) {
    if (node.op.as<Convert>()) return shuffled(node);
    if (node.op.as<Alias>() || !only_moves_channels(&node) ||
        !std::ranges::all_of(node.values(), [&](ValueId value) { return suits(value); }))
      return std::nullopt;
    const TensorType& x = graph_.type(node.inputs[0]);
    const TensorType& y = graph_.type(node.outputs[0]);
    Origins origins;
    if (const auto* concat = node.op.as<Concat>()) {
      if (!is_along_rows(concat->axis, y)) return std::nullopt;
      for (const ValueId part : node.inputs)
        std::ranges::copy(origins_of(part, node), std::back_inserter(origins));
      return origins;
    }
    const Origins given = origins_of(node.inputs[0], node);
    if (const auto* slice = node.op.as<Slice>()) {
      if (!is_along_rows(slice->axis, x)) return std::nullopt;
      const Slicing range = slice->within(x);
      for (int64_t i = range.begin; i < range.end; i += range.step) origins.push_back(given[i]);
      return origins;
    }
    if (const auto* padding = node.op.as<SliceGrad>()) {
      if (!is_along_rows(padding->axis, y)) return std::nullopt;
      const Slicing range = padding->within(y);
      origins.resize(row_length(y));
      for (int64_t i = 0; const Origin& origin : given)
        origins[range.begin + range.step * i++] = origin;
      return origins;
    }
    return merged(given, origins_of(node.inputs[1], node));
  }

  /// A sum only moves channels if one of its terms is zero in each.
  static std::optional<Origins> merged(Origins first, const Origins& second) {
    for (size_t i = 0; i < first.size(); ++i) {
      if (!first[i].is_zero() && !second[i].is_zero()) return std::nullopt;
      if (first[i].is_zero()) first[i] = second[i];
    }
    return first;
  }

  std::optional<Origins> shuffled(const Node& copy) {
    const TensorType& view = graph_.type(copy.inputs[0]);
    const ValueId base = sources_[copy.inputs[0]];
    if (view.is_native() || !graph_.type(base).is_native() || !suits(base) ||
        view.dtype != graph_.type(copy.outputs[0]).dtype || view.size() != graph_.type(base).size())
      return std::nullopt;
    const int64_t length =
        known_.contains(base) ? std::ssize(known_[base]) : row_length(graph_.type(base));
    const std::optional<Shape> places = shuffle_of(view, length);
    if (!places) return std::nullopt;
    const Origins given = origins_of(base, length, copy);
    Origins origins;
    for (const int64_t place : *places) origins.push_back(given[place]);
    return origins;
  }

  const Graph& graph_;
  ValueIds sources_ = alias_sources(graph_);
  DType narrowest_;
  Readers readers_;
  Rewriter rewriter_;
  /// Both in old values.
  std::map<ValueId, Origins> known_;
  std::set<ValueId> gathered_;
  /// Whether an operand of the present node was followed to its own operands.
  bool has_followed_ = false;
};

}  // namespace

Graph gather_channels(const Graph& graph, const Fusions& fusions) {
  return ChannelGatherer(graph, fusions).run();
}

}  // namespace convoy::detail
