#include "nn/analysis/residual_blocks.hpp"

#include <algorithm>
#include <map>

#include "ops/binary.hpp"
#include "ops/conv.hpp"
#include "ops/linear.hpp"
#include "ops/registry.hpp"

namespace convoy::detail {
namespace {

/// Whether `end` follows from `start`, through a product among these nodes.
bool is_learnt_from(std::span<const Network::Node> nodes, const std::string& start,
                    const std::string& end) {
  std::map<std::string_view, bool> is_learnt{{start, false}};
  for (const Network::Node& node : nodes) {
    const bool multiplies =
        is_among(node.op, OpList<Conv2d, ConvTranspose2d, Matmul, BatchedMatmul>{});
    for (const std::string& input : node.inputs) {
      const auto found = is_learnt.find(input);
      if (found != is_learnt.end()) is_learnt[node.outputs[0]] |= multiplies || found->second;
    }
  }
  return is_learnt[end];
}

}  // namespace

std::vector<Network::Branch> residual_branches(const Network& network) {
  const std::span nodes(network.nodes());
  std::vector<Network::Branch> branches;
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (!nodes[i].op.as<Add>()) continue;
    const size_t first = branches.empty() ? 0 : branches.back().node + 1;
    for (const size_t operand : {0, 1}) {
      const std::string& shortcut = nodes[i].inputs[1 - operand];
      if (shortcut != Network::input &&
          is_learnt_from(nodes.subspan(first, i - first), shortcut, nodes[i].inputs[operand]))
        branches.push_back({i, operand});
    }
  }
  return branches;
}

}  // namespace convoy::detail
