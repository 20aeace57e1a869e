#include "train/step_cost.hpp"

#include <algorithm>

#include "nn/module_state.hpp"
#include "ops/conv.hpp"
#include "ops/linear.hpp"
#include "ops/registry.hpp"

namespace convoy::detail {
namespace {

/// Seconds of a training step, for each of these in the forward pass. They are fitted to the steps
/// in docs/performance.md.
struct Prices {
  double multiplication, result, weight, layer;
  double usual_seconds;
};
constexpr Prices two_cores{4.4e-11, 3.2e-9, 1.5e-9, 2e-5, 360};
constexpr Prices h100{6e-15, 8e-12, 1e-11, 3e-5, 14};

const Prices& prices_on(Device device) { return device == Device::cpu() ? two_cores : h100; }

}  // namespace

// Only products count: the work between them is in proportion to their results.
StepCost::StepCost(Network& network, const TensorType& sample, Device device, bool has_muon) {
  const Prices& price = prices_on(device);
  const Graph graph = network.graph_for(sample, device_holding(network));
  const auto size_of = [&](ValueId value) { return static_cast<double>(graph.type(value).size()); };
  for_step = price.weight * static_cast<double>(network.count_weights());
  constexpr double passes_of_a_loss = 4;
  for_sample = price.result * passes_of_a_loss * size_of(graph.outputs().front());
  for (const Node& node : graph.nodes()) {
    if (!is_among(node.op, OpList<Conv2d, ConvTranspose2d, Matmul>{})) continue;
    const TensorType& weight = graph.type(node.inputs[1]);
    const double results = size_of(node.outputs[0]);
    const double rows = node.op.as<ConvTranspose2d>() ? size_of(node.inputs[0]) : results;
    const int64_t columns = weight.size() / weight.dim(0);
    const int64_t depth = node.op.as<Matmul>() ? graph.type(node.inputs[0]).shape.back() : columns;
    // The CPU takes these by Winograd's method.
    const bool is_halved = device == Device::cpu() && weight.rank() == 4 && weight.dim(1) >= 16 &&
                           weight.dim(2) == 3 && weight.dim(3) == 3;
    for_sample += price.multiplication * rows * static_cast<double>(depth) * (is_halved ? 0.4 : 1) +
                  price.result * results;
    for_step += price.layer;
    if (!has_muon) continue;
    // Its iterations have about twelve products, where the price is that of three.
    const auto gram_side = static_cast<double>(std::min(weight.dim(0), columns));
    for_step += 4 * price.multiplication * gram_side * size_of(node.inputs[1]) + 2 * price.layer;
  }
}

// The counts are those of the default critic, which sees two batches and gives a third gradient.
void StepCost::add_critic(Size2 size, bool has_perceptual_loss, Device device) {
  const Prices& price = prices_on(device);
  const double times = has_perceptual_loss ? 3 : 2.3;
  constexpr double multiplications = 25'000, results = 80, layers = 6;
  for_sample += times * static_cast<double>(size[0] * size[1]) *
                (price.multiplication * multiplications + price.result * results);
  for_step += times * layers * price.layer;
}

double usual_seconds(Device device) { return prices_on(device).usual_seconds; }

}  // namespace convoy::detail
