#include "model/head.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "convoy/ops.hpp"
#include "graph/errors.hpp"
#include "nn/init.hpp"
#include "ops/conv.hpp"
#include "ops/convert.hpp"
#include "ops/indexing.hpp"
#include "ops/is_among.hpp"
#include "ops/linear.hpp"
#include "ops/normalization.hpp"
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

/// The places of the nodes between the last parameters and the result, the last first.
std::vector<size_t> tail_of(const Network& network) {
  std::vector<size_t> tail;
  std::string_view value = network.output();
  for (size_t place = network.nodes().size(); place-- > 0;) {
    const StoredNode& node = network.nodes()[place];
    if (node.outputs.front() != value) continue;
    if (has_parameters(network, node)) break;
    tail.push_back(place);
    value = node.inputs.front();
  }
  return tail;
}

std::optional<size_t> last_computation(const Network& network) {
  for (const size_t place : tail_of(network)) {
    if (!is_among(network.nodes()[place].op, OpList<Permute, Reshape, ReshapeTo>{})) return place;
  }
  return std::nullopt;
}

/// Has whatever read the node's result read its operand.
void bypass(Network& network, size_t place) {
  std::vector<StoredNode> nodes = network.nodes();
  const StoredNode gone = nodes[place];
  nodes.erase(nodes.begin() + static_cast<ptrdiff_t>(place));
  for (StoredNode& node : nodes) std::ranges::replace(node.inputs, gone.outputs[0], gone.inputs[0]);
  const std::string output =
      network.output() == gone.outputs[0] ? gone.inputs[0] : network.output();
  network = Network(std::move(nodes), output, network.state(), network.trainable());
}

void change_head(Network& network, const std::function<Tensor(const Tensor&)>& change) {
  const std::vector<std::string> names = head_of(network);
  if (names.empty())
    fail(
        "the network's last weights are no linear layer or convolution, so its outputs cannot "
        "change");
  nn::NamedTensors state = network.state();
  for (const std::string& name : names) {
    Tensor& tensor = std::ranges::find(state, name, &nn::NamedTensor::name)->tensor;
    tensor = change(tensor);
  }
  // Exporters write the number of outputs into the reshape that flattens them.
  std::vector<StoredNode> nodes = network.nodes();
  for (const size_t place : tail_of(network)) {
    const auto* reshaping = nodes[place].op.as<Reshape>();
    if (!reshaping || reshaping->shape.size() < 2) continue;
    Shape shape(reshaping->shape.size(), 1);
    if (!std::equal(shape.begin() + 2, shape.end(), reshaping->shape.begin() + 2)) continue;
    shape[0] = 0;
    shape[1] = -1;
    nodes[place].op = Reshape{shape};
  }
  network = Network(std::move(nodes), network.output(), state, network.trainable());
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
    const auto* conv = node.op.as<Conv2d>();
    if ((product && product->transpose_b) || (conv && conv->groups == 1)) return found;
    break;
  }
  return {};
}

void replace_head(Network& network, int64_t outputs) {
  std::optional<nn::Init> init;
  change_head(network, [&](const Tensor& old) {
    // The weight comes first, and its inputs bound the bias too.
    if (!init)
      init = nn::Init::uniform(
          std::sqrt(static_cast<double>(old.dim(0)) / static_cast<double>(old.size())));
    Shape shape = old.shape();
    shape[0] = outputs;
    return make_initial(shape, *init, old.dtype(), old.device());
  });
  for (const size_t place : tail_of(network)) {
    if (is_among(network.nodes()[place].op, Join<ForEachUnaryFormula<Unary>, OpList<Softmax>>{}))
      bypass(network, place);
  }
}

Ending ending_of(const Network& network) {
  const std::optional<size_t> place = last_computation(network);
  if (!place) return Ending::none;
  const Op& op = network.nodes()[*place].op;
  if (op.as<Softmax>()) return Ending::softmax;
  return op.as<Unary<Sigmoid>>() ? Ending::sigmoid : Ending::none;
}

void drop_ending(Network& network) {
  if (ending_of(network) != Ending::none) bypass(network, *last_computation(network));
}

void add_zero_logit(Network& network) {
  change_head(network, [](const Tensor& old) { return concat({full_like(old, 0), old}, 0); });
}

}  // namespace convoy::detail
