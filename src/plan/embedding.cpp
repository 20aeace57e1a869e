// A part of a concatenation, or a slice, can lie among the channels of the whole if everything that
// writes or reads it can step over the other channels. Programs can, and so nodes become programs.
#include <algorithm>
#include <ranges>

#include "ops/batch_norm.hpp"
#include "ops/indexing.hpp"
#include "ops/product.hpp"
#include "ops/registry.hpp"
#include "plan/memory.hpp"
#include "plan/passes.hpp"
#include "plan/patterns.hpp"
#include "plan/pointwise_program.hpp"
#include "plan/rewrite.hpp"

namespace convoy::detail {
namespace {

/// Kernels move this many channels at a time, at aligned addresses.
constexpr int64_t channels_in_pack = 8;

class PartFinder {
 public:
  PartFinder(const Graph& graph, const Fusions& fusions)
      : graph_(graph),
        fusions_(fusions),
        forms_(graph, fusions),
        readers_(graph),
        owners_(memory_owners(graph)) {
    // In these orders, a whole is settled before its parts.
    for (const Node& node : std::views::reverse(graph.nodes())) {
      if (joins_channels(node) && can_hold_parts(node.outputs[0])) embed_parts_of(node);
    }
    for (const Node& node : graph.nodes()) {
      if (const auto range = channels_sliced_by(node); range && !holds_idle_memory(node))
        try_to_embed(node.outputs[0], {node.inputs[0], range->begin}, node);
    }
  }

  /// Each with its place.
  [[nodiscard]] const auto& parts() const { return parts_; }
  /// All the graph's nodes, if some have had to become programs for those parts.
  [[nodiscard]] const std::optional<std::vector<Node>>& changed_nodes() const { return nodes_; }

 private:
  [[nodiscard]] bool joins_channels(const Node& node) const {
    const auto* concat = node.op.as<Concat>();
    return concat && graph_.type(node.outputs[0]).rank() == 4 && forward_axis(concat->axis, 4) == 1;
  }

  [[nodiscard]] std::optional<Slicing> channels_sliced_by(const Node& node) const {
    const auto* slice = node.op.as<Slice>();
    if (!slice || !can_hold_parts(node.inputs[0])) return std::nullopt;
    const Slicing range = slice->within(graph_.type(node.inputs[0]));
    return range.axis == 1 && range.step == 1 ? std::optional(range) : std::nullopt;
  }

  /// Whether the slice, read in place, would keep a whole that has long been mostly unused.
  [[nodiscard]] bool holds_idle_memory(const Node& slice) const {
    constexpr int64_t long_in_nodes = 32;
    const auto last_use = [&](const Node* node) {
      const Node* last = node;
      if (node->op.as<Slice>()) {
        for (const Node* reader : readers_.of(node->outputs[0])) last = std::max(last, reader);
      }
      return last;
    };
    const int64_t whole = graph_.type(slice.inputs[0]).size();
    int64_t in_use = 0;
    for (const Node* reader : readers_.of(slice.inputs[0])) {
      if (last_use(&slice) - last_use(reader) <= long_in_nodes)
        in_use += reader->op.as<Slice>() ? graph_.type(reader->outputs[0]).size() : whole;
    }
    return 4 * in_use < whole && last_use(&slice) - &slice > long_in_nodes;
  }

  [[nodiscard]] bool is_packed(ValueId value) const {
    const TensorType& type = graph_.type(value);
    return type.rank() == 4 && type.size() > 0 && type.dim(1) % channels_in_pack == 0 &&
           (type.dtype == DType::f32 || type.dtype == fusions_.pointwise);
  }

  /// Only the arena's memory holds parts.
  [[nodiscard]] bool can_hold_parts(ValueId whole) const {
    const auto owns_it = [&](ValueId output) { return owners_[output] == owners_[whole]; };
    return is_packed(whole) && graph_.producer(owners_[whole]) &&
           std::ranges::none_of(graph_.outputs(), owns_it);
  }

  void embed_parts_of(const Node& concat) {
    int64_t first = 0;
    for (const ValueId part : concat.inputs) {
      if (std::ranges::count(concat.inputs, part) == 1)
        try_to_embed(part, {concat.outputs[0], first}, concat);
      first += graph_.type(part).dim(1);
    }
  }

  /// `link` is the concatenation or the slice that has nothing to copy then.
  void try_to_embed(ValueId part, const Embedding& place, const Node& link) {
    if (!is_packed(part) || place.first_channel % channels_in_pack != 0) return;
    std::vector<const Node*> users = readers_.of(part);
    users.push_back(graph_.producer(part));
    std::erase(users, &link);
    const int64_t channels = graph_.type(part).dim(1);
    std::map<const Node*, Node> forms;
    for (const Node* user : users) {
      // A program has one length of rows for all its parts.
      if (!user || (channels_of_.contains(user) && channels_of_[user] != channels)) return;
      const std::optional<Node> form = form_for(*user, part);
      if (!form) return;
      forms.emplace(user, *form);
    }
    for (const auto& [user, form] : forms) {
      const auto *before = user->op.as<Pointwise>(), *after = form.op.as<Pointwise>();
      if (after) channels_of_[user] = channels;
      if (!after || (before && before->channels == channels)) continue;
      if (!nodes_) nodes_ = graph_.nodes();
      (*nodes_)[user - graph_.nodes().data()] = form;
    }
    parts_.emplace_back(part, place);
  }

  /// The node in a form that takes this value embedded.
  [[nodiscard]] std::optional<Node> form_for(const Node& node, ValueId part) const {
    const bool makes_it = graph_.producer(part) == &node;
    const int64_t channels = graph_.type(part).dim(1);
    if (node.op.as<ChannelMoments>() || (makes_it ? joins_channels(node) : !!node.op.as<Slice>()))
      return node;
    if (is_among(node.op, OpList<Product, Conv2d, Conv2dInputGrad>{})) {
      const Product product = Product::of(node.op);
      const Types operands = graph_.types(node.inputs);
      const bool suits = fusions_.product_programs && operands[0].dtype == fusions_.products &&
                         operands[0].size() > 0 && !product.gives_moments && !product.gives_sums &&
                         node.inputs[0] != part && node.inputs[1] != part &&
                         streams(product.epilogue_as_program(operands), node, part);
      return suits ? std::optional(node) : std::nullopt;
    }
    const std::optional<Node> form = forms_.of(node, channels);
    return form && streams(*form->op.as<Pointwise>(), *form, part) ? form : std::nullopt;
  }

  /// Whether the program's elements are the part's, channel for channel.
  [[nodiscard]] bool streams(const Pointwise& program, const Node& node, ValueId part) const {
    const TensorType& type = graph_.type(part);
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.inputs[i] == part && !program.streams(i)) return false;
    }
    for (size_t i = 0; i < program.results.size(); ++i) {
      if (node.outputs[i] == part && !program.results[i].kept.is_full()) return false;
    }
    return program.channels == type.dim(1) &&
           program.samples * program.pixels * program.channels == type.size();
  }

  const Graph& graph_;
  Fusions fusions_;
  ProgramForms forms_;
  Readers readers_;
  ValueIds owners_;
  std::map<const Node*, int64_t> channels_of_;
  std::optional<std::vector<Node>> nodes_;
  std::vector<std::pair<ValueId, Embedding>> parts_;
};

}  // namespace

Graph embed_parts(const Graph& graph, const Fusions& fusions) {
  const PartFinder finder(graph, fusions);
  // A new graph numbers its values anew, so its parts are found again.
  if (const auto& nodes = finder.changed_nodes())
    return embed_parts(rebuilt(graph, *nodes), fusions);
  Graph embedded = graph;
  for (const auto& [part, place] : finder.parts()) embedded.embed(part, place);
  return embedded;
}

}  // namespace convoy::detail
