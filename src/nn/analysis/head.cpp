#include "nn/analysis/head.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>
#include <set>
#include <span>

#include "base/errors.hpp"
#include "nn/analysis/axis_tracking.hpp"
#include "nn/module_state.hpp"
#include "ops/binary.hpp"
#include "ops/channel.hpp"
#include "ops/conv.hpp"
#include "ops/convert.hpp"
#include "ops/indexing.hpp"
#include "ops/linear.hpp"
#include "ops/normalization.hpp"
#include "ops/registry.hpp"
#include "ops/sized.hpp"
#include "ops/unary.hpp"

namespace convoy::detail {
namespace {

using StoredNode = Network::Node;

bool is_trained(const Network& network, const std::string& name) {
  return std::ranges::count(network.trainable(), name) > 0;
}

bool has_parameters(const Network& network, const StoredNode& node) {
  return std::ranges::any_of(node.inputs,
                             [&](const auto& name) { return is_trained(network, name); });
}

/// The values that are computed from `source`, and by how few nodes.
std::map<std::string, int> distances_from(const Network& network, const std::string& source) {
  std::map<std::string, int> distances{{source, 0}};
  for (const StoredNode& node : network.nodes()) {
    if (node.op.as<FullLike>()) continue;
    for (const std::string& input :
         std::span(node.inputs).first(value_operands(node.op, node.inputs.size()))) {
      if (!distances.contains(input)) continue;
      const int through = distances.at(input) + 1;
      int& distance = distances.try_emplace(node.outputs.front(), through).first->second;
      distance = std::min(distance, through);
    }
  }
  return distances;
}

/// A node on the shortest way from the head to the result.
struct TailNode {
  size_t place;
  /// Its operand on that way.
  std::string operand;
  /// Whether another operand comes from the input, and not through the head.
  bool joins_branch;
};

/// The last first.
std::vector<TailNode> tail_of(const Network& network, const std::string& weight) {
  const std::map<std::string, int> from_head = distances_from(network, weight);
  const std::map<std::string, int> from_input =
      distances_from(network, std::string(Network::input));
  std::vector<TailNode> tail;
  std::string value = network.output();
  for (size_t place = network.nodes().size(); place-- > 0 && from_head.contains(value);) {
    const StoredNode& node = network.nodes()[place];
    if (node.outputs.front() != value) continue;
    if (has_parameters(network, node)) break;
    const int distance = from_head.at(value);
    bool joins_branch = false;
    for (const std::string& input : std::views::reverse(
             std::span(node.inputs).first(value_operands(node.op, node.inputs.size())))) {
      joins_branch |= from_input.contains(input) && !from_head.contains(input);
      if (from_head.contains(input) && from_head.at(input) == distance - 1) value = input;
    }
    tail.push_back({place, value, joins_branch});
  }
  return tail;
}

/// The node that gives the result, but for rearrangements.
std::optional<size_t> last_computation(const Network& network) {
  std::string_view value = network.output();
  for (size_t place = network.nodes().size(); place-- > 0;) {
    const StoredNode& node = network.nodes()[place];
    if (node.outputs.front() != value) continue;
    if (!is_among(node.op, OpList<Permute, Reshape, ReshapeTo>{})) return place;
    value = node.inputs.front();
  }
  return std::nullopt;
}

/// A network's nodes and result, while they are changed.
struct Wiring {
  std::vector<StoredNode> nodes;
  std::string output;

  /// Has whatever read the node's result read this operand of it.
  void bypass(size_t place, const std::string& operand) {
    const std::string result = nodes[place].outputs.front();
    for (StoredNode& node : nodes) std::ranges::replace(node.inputs, result, operand);
    if (output == result) output = operand;
  }

  /// Without the nodes that the result does not need.
  [[nodiscard]] Network network(const nn::NamedTensors& state,
                                const std::vector<std::string>& trainable) const {
    std::set<std::string> needed{output};
    std::vector<StoredNode> kept;
    for (const StoredNode& node : std::views::reverse(nodes)) {
      if (std::ranges::none_of(node.outputs, [&](const auto& y) { return needed.contains(y); }))
        continue;
      needed.insert(node.inputs.begin(), node.inputs.end());
      kept.push_back(node);
    }
    std::ranges::reverse(kept);
    return {std::move(kept), output, state, trainable};
  }
};

/// Whether it gave the old outputs their form: an activation, a scale, a normalization or the like.
bool shapes_values(const Op& op) {
  const auto* joining = op.as<Concat>();
  return (joining && joining->axis == 1) ||
         is_among(op, Join<ForEachUnaryFormula<Unary>, BinaryOps, OpList<Softmax>>{});
}

/// Exporters write the number of outputs into the reshape that flattens them.
void free_output_count(Op& op) {
  const auto* reshaping = op.as<Reshape>();
  if (!reshaping || reshaping->shape.size() < 2) return;
  Shape shape(reshaping->shape.size(), 1);
  if (!std::equal(shape.begin() + 2, shape.end(), reshaping->shape.begin() + 2)) return;
  shape[0] = 0;
  shape[1] = -1;
  op = Reshape{shape};
}

}  // namespace

std::vector<std::string> head_of(const Network& network) {
  std::vector<std::string> found;
  for (const StoredNode& node : std::views::reverse(network.nodes())) {
    if (!has_parameters(network, node)) continue;
    if (!is_trained(network, node.inputs.back())) break;
    found.insert(found.begin(), node.inputs.back());
    if (node.op.as<BiasAdd>() && found.size() == 1) continue;
    const auto* product = node.op.as<Matmul>();
    const Convolution* conv = node.op.as<Conv2d>();
    if (!conv) conv = node.op.as<ConvTranspose2d>();
    if ((product && product->transpose_b) || (conv && conv->groups == 1)) return found;
    break;
  }
  return {};
}

size_t output_axis_of_head(const Network& network) {
  const std::vector<std::string> names = head_of(network);
  const auto is_transposed_head = [&](const StoredNode& node) {
    return node.op.as<ConvTranspose2d>() && node.inputs.back() == names.front();
  };
  return !names.empty() && std::ranges::any_of(network.nodes(), is_transposed_head) ? 1 : 0;
}

void replace_head(Network& network, int64_t outputs) {
  const std::vector<std::string> names = head_of(network);
  if (names.empty()) {
    fail(
        "the network's last weights are no linear layer or convolution, so its outputs cannot "
        "change");
  }
  nn::NamedTensors state = network.state();
  const auto tensor_called = [&](const std::string& name) -> Tensor& {
    return std::ranges::find(state, name, &nn::NamedTensor::name)->tensor;
  };
  const size_t axis = output_axis_of_head(network);
  const int64_t before = tensor_called(names.front()).shape()[axis];
  const int64_t inputs = tensor_called(names.front()).size() / before;
  // The weight's inputs bound the bias too.
  const nn::Init init = nn::Init::uniform(std::sqrt(1 / static_cast<double>(inputs)));
  for (const std::string& name : names) {
    Tensor& tensor = tensor_called(name);
    Shape shape = tensor.shape();
    shape[name == names.front() ? axis : 0] = outputs;
    tensor = make_initial(shape, init, tensor.dtype(), tensor.device());
  }

  Wiring wiring{network.nodes(), network.output()};
  for (const auto& [place, operand, joins_branch] : tail_of(network, names.front())) {
    Op& op = wiring.nodes[place].op;
    if (joins_branch && op.as<Add>() && before > 1 && outputs != before) {
      fail("the network adds another branch to its head, so it cannot go from {} outputs to {}",
           before, outputs);
    }
    free_output_count(op);
    if (!joins_branch && shapes_values(op)) wiring.bypass(place, operand);
  }
  network = wiring.network(state, network.trainable());
}

FinalActivation final_activation_of(const Network& network) {
  const std::optional<size_t> place = last_computation(network);
  if (!place) return FinalActivation::none;
  const Op& op = network.nodes()[*place].op;
  if (op.as<Softmax>()) return FinalActivation::softmax;
  return op.as<Unary<Sigmoid>>() ? FinalActivation::sigmoid : FinalActivation::none;
}

void drop_final_activation(Network& network) {
  if (final_activation_of(network) == FinalActivation::none) return;
  const size_t place = *last_computation(network);
  Wiring wiring{network.nodes(), network.output()};
  wiring.bypass(place, network.nodes()[place].inputs.front());
  network = wiring.network(network.state(), network.trainable());
}

}  // namespace convoy::detail
