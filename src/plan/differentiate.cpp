// Reverse-mode differentiation, which adds ordinary nodes to the graph being traced.
#include "plan/program.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "base/errors.hpp"
#include "convoy/compile.hpp"
#include "convoy/ops.hpp"
#include "graph/trace.hpp"
#include "ops/collective.hpp"
#include "ops/indexing.hpp"

namespace convoy {
namespace detail {
namespace {

/// Sums over the ranks the gradients of values that all have alike, each as soon as it is whole.
/// The order follows the forward graph, which is the same on every rank.
class GradientPool {
 public:
  GradientPool(const Trace& trace, const std::vector<Node>& nodes, const ValueIds& sources) {
    if (trace.ranks().size() == 1) return;
    std::set<ValueId> unread;
    for (const ValueId source : sources) {
      if (!trace.is_split(source)) unread.insert(source);
    }
    for (const Node& node : nodes) {
      for (const ValueId input : node.inputs) {
        if (unread.erase(input) > 0) first_read_[&node].push_back(input);
      }
    }
    first_read_[nullptr].assign(unread.begin(), unread.end());
  }

  /// Called when the backward pass has left a node.
  void take_whole(const Node* node, const Tensors& gradients) {
    for (const ValueId source : first_read_[node]) {
      if (!gradients[source].defined()) continue;
      buckets_.add(gradients[source]);
      taken_.push_back(source);
    }
  }

  void finish(Tensors& gradients) {
    take_whole(nullptr, gradients);
    const Tensors sums = buckets_.finish();
    for (size_t i = 0; i < sums.size(); ++i)
      gradients[taken_[i]] = sums[i].to(gradients[taken_[i]].dtype());
  }

 private:
  std::map<const Node*, ValueIds> first_read_;
  Buckets buckets_;
  ValueIds taken_;
};

/// A concatenation that only goes on from a source was not made from it, and owes it no gradient.
std::vector<Node> nodes_as_called(const Graph& graph, const ValueIds& sources) {
  std::vector<Node> nodes = graph.nodes();
  for (Node& node : nodes) {
    const auto* concat = node.op.as<Concat>();
    if (!concat || !concat->goes_on || std::ranges::count(sources, node.inputs[0]) == 0) continue;
    ValueIds parts = nodes[graph.producer(node.inputs[0]) - graph.nodes().data()].inputs;
    parts.push_back(node.inputs[1]);
    node.inputs = std::move(parts);
  }
  return nodes;
}

/// With several ranks, each differentiates its equal part of the loss. A split value then has its
/// whole gradient, and any other has one term of it.
class Differentiator final : public Backward {
 public:
  Differentiator(Trace& trace, const ValueIds& sources)
      : trace_(trace),
        nodes_(nodes_as_called(trace.graph(), sources)),
        wanted_(trace.graph().value_count()),
        differs_by_rank_(wanted_.size()),
        gradients_(wanted_.size()),
        pool_(trace, nodes_, sources) {
    trace_.set_pooling(false);
    for (const ValueId source : sources) wanted_[source] = true;
    for (const Node& node : nodes_) {
      if (!has_wanted_input(node) || !node.op.overwrites(node.inputs.size()).empty()) continue;
      if (is_float(trace.graph().type(node.outputs[0]).dtype)) wanted_[node.outputs[0]] = true;
    }
  }

  ~Differentiator() override { trace_.set_pooling(true); }
  Differentiator(const Differentiator&) = delete;
  Differentiator& operator=(const Differentiator&) = delete;

  /// Gradients go no further back than the `barriers`.
  void propagate_from(ValueId result, const Tensor& gradient, const ValueIds& barriers) {
    gradients_[result] = gradient;
    for (const Node& node : std::views::reverse(nodes_)) {
      if (std::ranges::count(barriers, node.outputs[0]) == 0) propagate_through(node);
      pool_.take_whole(&node, gradients_);
    }
    pool_.finish(gradients_);
  }

  /// Undefined when the loss does not depend on the value.
  [[nodiscard]] const Tensor& gradient_of(ValueId value) const { return gradients_[value]; }

  [[nodiscard]] const Tensors& inputs() const override { return inputs_; }
  [[nodiscard]] Tensor output(int index) const override {
    return trace_.tensor_of(node_->outputs.at(index));
  }
  [[nodiscard]] Tensor dy() const override { return gradients_[node_->outputs[0]]; }
  [[nodiscard]] bool dy_differs_by_rank() const override {
    return differs_by_rank_[node_->outputs[0]] || trace_.is_split(node_->outputs[0]);
  }
  [[nodiscard]] bool wants(const Tensor& input) const override {
    return wanted_[data_of(input).value];
  }
  void add(const Tensor& input, const Tensor& gradient) override {
    Tensor& total = gradients_[data_of(input).value];
    const Tensor term = gradient.to(input.dtype());
    total = total.defined() ? total + term : term;
    if (dy_differs_by_rank()) differs_by_rank_[data_of(input).value] = true;
  }

 private:
  void propagate_through(const Node& node) {
    node_ = &node;
    if (!dy().defined() || !wanted_[node.outputs[0]] || !has_wanted_input(node)) return;
    inputs_.clear();
    for (const ValueId input : node.inputs) inputs_.push_back(trace_.tensor_of(input));
    const LayerScope scope(node.layer);
    node.op.gradient(*this);
  }

  [[nodiscard]] bool has_wanted_input(const Node& node) const {
    return std::ranges::any_of(node.inputs, [&](ValueId input) { return wanted_[input]; });
  }

  Trace& trace_;
  /// A copy, since the graph grows meanwhile.
  std::vector<Node> nodes_;
  /// The values that depend on a source.
  std::vector<bool> wanted_;
  std::vector<bool> differs_by_rank_;
  Tensors gradients_;
  GradientPool pool_;
  const Node* node_ = nullptr;
  Tensors inputs_;
};

}  // namespace

Tensors pull_back(const Tensor& result, const Tensor& gradient, const Tensors& inputs) {
  Trace* trace = Trace::current();
  ValueIds sources;
  ValueIds rewritten;
  ValueIds outdated;
  for (const Tensor& input : inputs) {
    if (!is_float(input.dtype())) fail<ShapeError>("grad: {} has no gradient", type_of(input));
    sources.push_back(trace->value_of(input));
    const ValueIds earlier = trace->earlier_values_of(input);
    if (!earlier.empty()) rewritten.push_back(sources.back());
    outdated.insert(outdated.end(), earlier.begin(), earlier.end());
  }
  ValueIds watched = sources;
  watched.insert(watched.end(), outdated.begin(), outdated.end());
  const ValueId root = trace->value_of(result);
  Differentiator differentiator(*trace, watched);
  differentiator.propagate_from(root, gradient, rewritten);

  // Either mistake would otherwise give zeros, and nothing would train.
  const auto is_reached = [&](ValueId value) {
    return differentiator.gradient_of(value).defined();
  };
  if (const auto old = std::ranges::find_if(outdated, is_reached); old != outdated.end()) {
    fail(
        "grad: the loss used {} before an update or an assignment overwrote it; compute the loss "
        "after that",
        trace->graph().type(*old));
  }
  if (std::ranges::none_of(sources, is_reached)) {
    fail(
        "grad: the loss depends on none of the inputs; compute it inside compile or grad, from "
        "those very tensors");
  }

  Tensors gradients;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Tensor& found = differentiator.gradient_of(sources[i]);
    gradients.push_back(found.defined() ? found
                                        : Tensor::full(inputs[i].shape(), 0, inputs[i].dtype(),
                                                       inputs[i].device()));
    if (trace->is_split(sources[i])) trace->set_split(gradients.back(), true);
  }
  return gradients;
}

}  // namespace detail

using namespace detail;

Tensors grad(const Tensor& loss, const Tensors& inputs) {
  Trace* trace = Trace::current();
  if (!trace) {
    fail(
        "grad: the loss was computed outside compile, so its history is gone; "
        "pass grad a function that computes it");
  }
  if (loss.size() != 1 || !is_float(loss.dtype())) {
    fail<ShapeError>("grad: the loss must be one floating-point number, not {}", type_of(loss));
  }
  if (trace->is_split(loss)) {
    fail("grad: the loss differs between the ranks; reduce the batch with a loss, sum or mean");
  }
  const double share = 1.0 / trace->ranks().size();
  return pull_back(loss, Tensor::full(loss.shape(), share, loss.dtype(), loss.device()), inputs);
}

Tensors grad(const std::function<Tensor()>& loss, const Tensors& inputs) {
  return run_traced([&] { return grad(loss(), inputs); });
}

}  // namespace convoy
