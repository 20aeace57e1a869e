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

/// From the last to the first: the nodes through whose result all that the network knows of its
/// input passes.
std::vector<size_t> passes_of(const Network& network) {
  const std::set<std::string> varying = values_from_input(network);
  std::vector<size_t> places;
  // The values that the nodes from this place on still read.
  std::set<std::string> live{network.output()};
  for (size_t place = network.nodes().size(); place-- > 0;) {
    const Network::Node& node = network.nodes()[place];
    if (live == std::set{node.outputs.front()}) places.push_back(place);
    for (const std::string& name : node.outputs) live.erase(name);
    std::ranges::copy_if(node.inputs, std::inserter(live, live.end()),
                         [&](const std::string& name) { return varying.contains(name); });
  }
  return places;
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

Network network_from(const Network& network, const std::string& value) {
  std::vector<Network::Node> nodes = network.nodes();
  for (Network::Node& node : nodes)
    std::ranges::replace(node.inputs, value, std::string(Network::input));
  Network rest = network_up_to({nodes, network.output(), network.state(), network.trainable()},
                               network.output());
  rest.set_training(network.training());
  return rest;
}

std::string narrowest_value(Network& network, const TensorType& example, Device device) {
  const Types types = network.infer(example, device);
  const std::vector<size_t> places = passes_of(network);
  const auto narrowest =
      std::ranges::min_element(places, {}, [&](size_t place) { return types[place].size(); });
  return narrowest == places.end() ? network.output() : network.nodes()[*narrowest].outputs.front();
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

std::vector<std::string> last_feature_maps(Network& network, const TensorType& example,
                                           Device device) {
  constexpr int64_t enough_places = 4;
  const Types types = network.infer(example, device);
  std::vector<std::string> maps;
  int64_t places = 1;
  bool is_enough = false;
  for (const size_t place : passes_of(network)) {
    const TensorType& type = types[place];
    if (type.rank() != 4 || type.dim(0) != example.dim(0) || type.dim(2) * type.dim(3) < 2 * places)
      continue;
    if (!is_enough) maps.clear();
    maps.push_back(network.nodes()[place].outputs.front());
    if (is_enough) break;
    is_enough = type.dim(2) >= std::min(enough_places, example.dim(2)) &&
                type.dim(3) >= std::min(enough_places, example.dim(3));
    if (is_enough) places = type.dim(2) * type.dim(3);
  }
  return maps;
}

}  // namespace convoy::detail
