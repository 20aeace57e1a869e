// Reverse-mode differentiation, which adds ordinary nodes to the graph being traced.
#include <algorithm>
#include <ranges>

#include "convoy/compile.hpp"
#include "convoy/ops.hpp"
#include "graph/errors.hpp"
#include "graph/trace.hpp"

namespace convoy {
namespace detail {
namespace {

class Differentiator final : public Backward {
 public:
  Differentiator(Trace& trace, const ValueIds& sources)
      : trace_(trace),
        nodes_(trace.graph().nodes()),
        wanted_(trace.graph().value_count()),
        gradients_(wanted_.size()) {
    for (const ValueId source : sources) wanted_[source] = true;
    for (const Node& node : nodes_) {
      if (!has_wanted_input(node) || !node.op.overwrites(node.inputs.size()).empty()) continue;
      if (is_float(trace.graph().type(node.outputs[0]).dtype)) wanted_[node.outputs[0]] = true;
    }
  }

  /// Gradients go no further back than the `barriers`.
  void propagate_from(ValueId loss, const ValueIds& barriers) {
    const TensorType& type = trace_.graph().type(loss);
    gradients_[loss] = Tensor::full(type.shape, 1, type.dtype, trace_.device());
    for (const Node& node : std::views::reverse(nodes_)) {
      node_ = &node;
      if (!dy().defined() || !wanted_[node.outputs[0]] || !has_wanted_input(node)) continue;
      if (std::ranges::count(barriers, node.outputs[0]) > 0) continue;
      inputs_.clear();
      for (const ValueId input : node.inputs) inputs_.push_back(trace_.tensor_of(input));
      const LayerScope scope(node.layer);
      node.op.gradient(*this);
    }
  }

  /// Undefined when the loss does not depend on the value.
  [[nodiscard]] const Tensor& gradient_of(ValueId value) const { return gradients_[value]; }

  [[nodiscard]] const Tensors& inputs() const override { return inputs_; }
  [[nodiscard]] Tensor output(int index) const override {
    return trace_.tensor_of(node_->outputs.at(index));
  }
  [[nodiscard]] Tensor dy() const override { return gradients_[node_->outputs[0]]; }
  [[nodiscard]] bool wants(const Tensor& input) const override {
    return wanted_[input.data().value];
  }
  void add(const Tensor& input, const Tensor& gradient) override {
    Tensor& total = gradients_[input.data().value];
    const Tensor term = gradient.to(input.dtype());
    total = total.defined() ? total + term : term;
  }

 private:
  [[nodiscard]] bool has_wanted_input(const Node& node) const {
    return std::ranges::any_of(node.inputs, [&](ValueId input) { return wanted_[input]; });
  }

  Trace& trace_;
  /// A copy, since the graph grows meanwhile.
  std::vector<Node> nodes_;
  /// The values that depend on a source.
  std::vector<bool> wanted_;
  Tensors gradients_;
  const Node* node_ = nullptr;
  Tensors inputs_;
};

}  // namespace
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
  const ValueId root = trace->value_of(loss);
  Differentiator differentiator(*trace, watched);
  differentiator.propagate_from(root, rewritten);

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
  }
  return gradients;
}

Tensors grad(const std::function<Tensor()>& loss, const Tensors& inputs) {
  return run_traced([&] { return grad(loss(), inputs); });
}

}  // namespace convoy
