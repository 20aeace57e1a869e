#include "plan/program.hpp"

#include <algorithm>
#include <map>

#include "convoy/ops.hpp"
#include "graph/shared_constants.hpp"
#include "graph/trace.hpp"
#include "ops/batch_norm.hpp"
#include "ops/binary.hpp"
#include "ops/conv.hpp"
#include "ops/linear.hpp"
#include "ops/operands.hpp"
#include "ops/packing.hpp"
#include "ops/quantization.hpp"
#include "plan/memory.hpp"
#include "plan/passes.hpp"
#include "plan/patterns.hpp"
#include "plan/rewrite.hpp"

namespace convoy::detail {
namespace {

class ConstantFolder {
 public:
  ConstantFolder(const TracedFunction& function, const Tensors& varying)
      : old_(remove_dead_nodes(function.graph)), readers_(old_), folded_{{}, {}, function.device} {
    const ValueIds owners = memory_owners(old_);
    const size_t arguments = old_.inputs().size() - function.captured.size();
    for (size_t i = 0; const ValueId input : old_.inputs()) {
      if (i++ < arguments) {
        translated_[input] = folded_.graph.add_input(old_.type(input));
        continue;
      }
      const Tensor& tensor = function.captured[i - 1 - arguments];
      const auto is_it = [&](const Tensor& other) { return &data_of(other) == &data_of(tensor); };
      if (std::ranges::count(owners, input) > 1 || std::ranges::any_of(varying, is_it)) {
        translated_[input] = capture(tensor, false);
      } else {
        constants_[input] = tensor;
      }
    }
  }

  TracedFunction run() && {
    for (const Node& node : old_.nodes()) {
      if (!pack_weights(node) && !compute_now(node) && !fold_norm(node)) copy(node);
    }
    for (const ValueId output : old_.outputs()) folded_.graph.add_output(translate(output));
    return std::move(folded_);
  }

 private:
  ValueId capture(const Tensor& tensor, bool is_constant = true) {
    folded_.captured.push_back(tensor);
    folded_.constants.push_back(is_constant ? tensor : Tensor());
    return folded_.graph.add_input(type_of(tensor));
  }

  ValueId translate(ValueId value) {
    const auto [entry, is_new] = translated_.try_emplace(value);
    if (is_new) entry->second = capture(constants_.at(value));
    return entry->second;
  }

  [[nodiscard]] bool are_constant(std::span<const ValueId> values) const {
    return std::ranges::all_of(values, [&](ValueId value) { return constants_.contains(value); });
  }

  void copy(const Node& node) {
    ValueIds inputs;
    for (const ValueId input : node.inputs) inputs.push_back(translate(input));
    copy(node, inputs);
  }

  void copy(const Node& node, const ValueIds& inputs) {
    const ValueIds outputs = folded_.graph.add(node.op, inputs, node.layer);
    for (size_t i = 0; i < outputs.size(); ++i) translated_[node.outputs[i]] = outputs[i];
  }

  /// Whether the node is a product that can take this constant as its packed weights, or levels.
  [[nodiscard]] bool packs(const Node* product, ValueId weights) const {
    return folded_.device == Device::cpu() && product && constants_.contains(weights) &&
           suits_packing(product->op, old_.type(weights)) &&
           !constants_.contains(product->inputs[0]) && old_.type(product->inputs[0]).size() > 0;
  }

  ValueId capture_packed(ValueId weights, int64_t groups = 1) {
    const auto [entry, is_new] = packed_.try_emplace(weights);
    if (is_new) entry->second = capture(packed(constants_.at(weights), groups));
    return entry->second;
  }

  /// On a picture that is smaller than their dilation, the outer taps see nothing but padding.
  bool pack_inner_taps(const Node& node, int64_t groups) {
    const auto* given = node.op.as<Conv2d>();
    if (!given) return false;
    Conv2d conv = *given;
    Tensor weights = constants_.at(node.inputs[1]);
    for (const int axis : {0, 1}) {
      const int64_t dilation = conv.window.dilation[axis], taps = weights.dim(2 + axis);
      const int64_t outer = conv.window.padding[axis] / dilation;
      if (dilation == 1 || dilation < old_.type(node.inputs[0]).dim(2 + axis) ||
          taps != 2 * outer + 1 || conv.window.padding[axis] % dilation != 0)
        continue;
      weights = slice(weights, 2 + axis, outer, outer + 1);
      conv.window.padding[axis] = 0;
      conv.window.dilation[axis] = 1;
    }
    if (conv.window.dilation == given->window.dilation) return false;
    copy({conv, node.inputs, node.outputs, node.layer},
         {translate(node.inputs[0]), capture(packed(weights, groups))});
    return true;
  }

  /// Levels stay levels only if all that reads them multiplies integers.
  bool pack_weights(const Node& node) {
    if (node.op.as<Dequantize>()) {
      const auto multiplies_integers = [&](const Node* reader) {
        return packs(reader, node.inputs[0]) && reader->inputs[1] == node.outputs[0] &&
               levels_of(old_, reader->inputs[0]);
      };
      if (!are_constant(node.inputs) ||
          !std::ranges::all_of(readers_.of(node.outputs[0]), multiplies_integers))
        return false;
      copy(node, {capture_packed(node.inputs[0]), translate(node.inputs[1])});
      packed_[node.outputs[0]] = translate(node.outputs[0]);
      return true;
    }
    if (node.inputs.size() != 2) return false;
    const ValueId weights = node.inputs[1];
    if (packs(&node, weights)) {
      const int64_t groups = panel_groups_for(node.op, old_.type(weights));
      if (!pack_inner_taps(node, groups))
        copy(node, {translate(node.inputs[0]), capture_packed(weights, groups)});
      return true;
    }
    // A matrix that has a column for each result is packed as its transpose.
    const auto* matmul = node.op.as<Matmul>();
    const Node linear{Matmul{false, true}, node.inputs, node.outputs, node.layer};
    if (!matmul || matmul->transpose_a || !packs(&linear, weights)) return false;
    copy(linear, {translate(node.inputs[0]), capture(packed(transpose(constants_[weights])))});
    return true;
  }

  bool compute_now(const Node& node) {
    if (!are_constant(node.inputs)) return false;
    Tensors operands;
    for (const ValueId input : node.inputs) operands.push_back(constants_[input]);
    const Tensors results = run_at_once(node.op, operands);
    for (size_t i = 0; i < results.size(); ++i) constants_[node.outputs[i]] = results[i];
    return true;
  }

  /// The node that gives a value to this reader alone, if all but its first operand are constant.
  [[nodiscard]] const Node* layer_before(const Node& reader) const {
    const ValueId value = reader.inputs[0];
    const Node* node = readers_.sole_source(value);
    return node && !constants_.contains(value) && are_constant(std::span(node->inputs).subspan(1))
               ? node
               : nullptr;
  }

  [[nodiscard]] bool follows_packed_weights(const Node& norm) const {
    const Node* layer = readers_.sole_source(norm.inputs[0]);
    if (op_of<BiasAdd>(layer)) layer = readers_.sole_source(layer->inputs[0]);
    return (op_of<Conv2d>(layer) || op_of<Matmul>(layer)) &&
           (packs(layer, layer->inputs[1]) || packed_.contains(layer->inputs[1]));
  }

  /// Packed weights are shared by all plans, so the norm goes into their product's epilogue.
  void scale_and_shift(const Node& norm, const Tensor& scale, const Tensor& shift) {
    Shape by_channel(old_.type(norm.inputs[0]).rank(), 1);
    by_channel[1] = -1;
    const ValueIds y = folded_.graph.add(
        Multiply{}, {translate(norm.inputs[0]), capture(reshape(scale, by_channel))}, norm.layer);
    translated_[norm.outputs[0]] =
        folded_.graph.add(BiasAdd{}, {y[0], capture(shift)}, norm.layer)[0];
  }

  /// The nodes that it replaces stay behind without readers.
  bool fold_norm(const Node& norm) {
    if (!norm.op.as<BatchNormApply>() || !are_constant(std::span(norm.inputs).subspan(1)))
      return false;
    const auto statistic = [&](int64_t k) {
      return reshape(slice(constants_[norm.inputs[1]], 1, k, k + 1), {-1});
    };
    if (follows_packed_weights(norm)) {
      const Tensor scale = constants_[norm.inputs[2]] * statistic(1);
      scale_and_shift(norm, scale, constants_[norm.inputs[3]] - statistic(0) * scale);
      return true;
    }
    const Node* layer = layer_before(norm);
    const Node* bias = op_of<BiasAdd>(layer) ? layer : nullptr;
    if (bias) layer = layer_before(*bias);
    const auto* product = op_of<Matmul>(layer);
    if (!layer || !(layer->op.as<Conv2d>() || (product && product->transpose_b))) return false;

    const Tensor& weight = constants_[layer->inputs[1]];
    const Tensor scale = constants_[norm.inputs[2]] * statistic(1);
    const Tensor offset = bias ? constants_[bias->inputs[1]] - statistic(0) : -statistic(0);
    Shape by_output(weight.rank(), 1);
    by_output[0] = -1;
    const Tensor scaled =
        shared_constant((widened(weight) * reshape(scale, by_output)).to(weight.dtype()));
    const ValueIds y =
        folded_.graph.add(layer->op, {translate(layer->inputs[0]), capture(scaled)}, layer->layer);
    const ValueId shift = capture(offset * scale + constants_[norm.inputs[3]]);
    translated_[norm.outputs[0]] = folded_.graph.add(BiasAdd{}, {y[0], shift}, layer->layer)[0];
    return true;
  }

  Graph old_;
  Readers readers_;
  std::map<ValueId, Tensor> constants_;
  std::map<ValueId, ValueId> translated_;
  /// The same for weights, as their products read them.
  std::map<ValueId, ValueId> packed_;
  TracedFunction folded_;
};

/// Or a plan would keep the weights that it has folded into others.
TracedFunction without_unread_captures(const TracedFunction& function) {
  const Graph live = remove_dead_nodes(function.graph);
  const Readers readers(live);
  TracedFunction kept{{}, {}, function.device};
  ValueIds inputs;
  for (auto capture = std::ssize(function.captured) - std::ssize(live.inputs());
       const ValueId input : live.inputs()) {
    const int64_t own = capture++;
    if (own >= 0 && readers.of(input).empty()) continue;
    inputs.push_back(input);
    if (own < 0) continue;
    kept.captured.push_back(function.captured[own]);
    kept.constants.push_back(function.constants[own]);
  }
  kept.graph = Rewriter(live, inputs).run([](const Node&) { return std::nullopt; });
  return kept;
}

}  // namespace

TracedFunction fold_constants(const TracedFunction& function, const Tensors& varying,
                              bool bfloat16) {
  TracedFunction folded = ConstantFolder(function, varying).run();
  if (bfloat16) {
    folded.graph = lower_precision(folded.graph);
    folded = ConstantFolder(folded, varying).run();
  }
  return without_unread_captures(folded);
}

}  // namespace convoy::detail
