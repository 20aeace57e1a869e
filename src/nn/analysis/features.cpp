#include "nn/analysis/features.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/errors.hpp"
#include "ops/conv.hpp"
#include "ops/linear.hpp"
#include "ops/reduce.hpp"
#include "ops/registry.hpp"

namespace convoy::detail {
namespace {

std::set<std::string> values_from_input(const Network& network) {
  std::set<std::string> values{std::string(Network::input)};
  for (const Network::Node& node : network.nodes()) {
    if (std::ranges::any_of(node.inputs, [&](const auto& x) { return values.contains(x); }))
      values.insert(node.outputs.begin(), node.outputs.end());
  }
  return values;
}

}  // namespace

Network network_up_to(const Network& network, const std::string& value) {
  std::set<std::string> needed{value};
  std::vector<Network::Node> nodes;
  for (const Network::Node& node : std::views::reverse(network.nodes())) {
    if (std::ranges::none_of(node.outputs, [&](const auto& y) { return needed.contains(y); }))
      continue;
    needed.insert(node.inputs.begin(), node.inputs.end());
    nodes.push_back(node);
  }
  std::ranges::reverse(nodes);
  nn::NamedTensors state = network.state();
  std::vector<std::string> trainable = network.trainable();
  std::erase_if(state, [&](const nn::NamedTensor& named) { return !needed.contains(named.name); });
  std::erase_if(trainable, [&](const std::string& name) { return !needed.contains(name); });
  Network part(std::move(nodes), value, state, trainable);
  part.set_training(network.training());
  return part;
}

Network embedding_network(const Network& network) {
  const std::set<std::string> varying = values_from_input(network);
  const auto last = std::find_if(
      network.nodes().rbegin(), network.nodes().rend(), [&](const Network::Node& node) {
        return is_among(node.op, OpList<Matmul, Conv2d>{}) && varying.contains(node.inputs[0]) &&
               !varying.contains(node.inputs[1]);
      });
  if (last == network.nodes().rend())
    fail("the network has no linear layer or convolution, so it has no features before one");
  Network part = network_up_to(network, last->inputs[0]);
  if (last->op.as<Matmul>()) return part;
  std::vector<Network::Node> nodes = part.nodes();
  nodes.push_back({Mean{{{2, 3}}}, {part.output()}, {"%embedding"}, last->layer});
  return {nodes, "%embedding", part.state(), part.trainable()};
}

std::optional<std::string> last_feature_map(Network& network, const TensorType& example,
                                            Device device) {
  constexpr int64_t enough_places = 4;
  const std::set<std::string> varying = values_from_input(network);
  const Types types = network.infer(example, device);
  std::optional<std::string> coarse;
  // The values that the nodes from this place on still read.
  std::set<std::string> live{network.output()};
  for (size_t place = types.size(); place-- > 0;) {
    const Network::Node& node = network.nodes()[place];
    const TensorType& type = types[place];
    if (live == std::set{node.outputs.front()} && type.rank() == 4 &&
        type.dim(0) == example.dim(0)) {
      if (type.dim(2) >= std::min(enough_places, example.dim(2)) &&
          type.dim(3) >= std::min(enough_places, example.dim(3)))
        return node.outputs.front();
      if (type.dim(2) * type.dim(3) > 1) coarse = node.outputs.front();
    }
    for (const std::string& name : node.outputs) live.erase(name);
    std::ranges::copy_if(node.inputs, std::inserter(live, live.end()),
                         [&](const std::string& name) { return varying.contains(name); });
  }
  return coarse;
}

}  // namespace convoy::detail
