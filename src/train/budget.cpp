#include "train/budget.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "ops/conv.hpp"
#include "ops/linear.hpp"
#include "ops/registry.hpp"
#include "zoo/backbone.hpp"

namespace convoy::detail {
namespace {

/// Seconds of a training step, for each of these in the forward pass. They are fitted to the steps
/// in docs/performance.md.
struct Prices {
  double multiplication, result, weight, layer;
  /// The default time for the steps, which leaves some for reading and scoring.
  double usual_budget;
};
constexpr Prices two_cores{4.4e-11, 3.2e-9, 1.5e-9, 2e-5, 360};
constexpr Prices h100{6e-15, 8e-12, 1e-11, 3e-5, 14};

const Prices& prices_on(Device device) { return device == Device::cpu() ? two_cores : h100; }

/// Only products count: the work between them is in proportion to their results.
double seconds_of_step(Network& network, const Model& model, int64_t batch, Device device) {
  const Prices& price = prices_on(device);
  const nn::NamedTensors state = network.state();
  const Graph graph = network.graph_for(model.input_type(1),
                                        state.empty() ? device : state.front().tensor.device());
  const auto size_of = [&](ValueId value) { return static_cast<double>(graph.type(value).size()); };
  double for_step = price.weight * static_cast<double>(network.count_weights());
  constexpr double passes_of_a_loss = 4;
  double for_sample = price.result * passes_of_a_loss * size_of(graph.outputs().front());
  for (const Node& node : graph.nodes()) {
    if (!is_among(node.op, OpList<Conv2d, ConvTranspose2d, Matmul>{})) continue;
    const TensorType& weight = graph.type(node.inputs[1]);
    const double results = size_of(node.outputs[0]);
    const double rows = node.op.as<ConvTranspose2d>() ? size_of(node.inputs[0]) : results;
    const int64_t depth = node.op.as<Matmul>() ? graph.type(node.inputs[0]).shape.back()
                                               : weight.size() / weight.dim(0);
    // The CPU takes these by Winograd's method.
    const bool is_halved = device == Device::cpu() && weight.rank() == 4 && weight.dim(1) >= 16 &&
                           weight.dim(2) == 3 && weight.dim(3) == 3;
    for_sample += price.multiplication * rows * static_cast<double>(depth) * (is_halved ? 0.4 : 1) +
                  price.result * results;
    for_step += price.layer;
  }
  return for_step + static_cast<double>(batch) * for_sample;
}

double affordable_steps(const Draft& draft, Network& network, Device device) {
  return draft.chosen.time.value_or(prices_on(device).usual_budget) /
         seconds_of_step(network, draft.model, *draft.chosen.batch, device);
}

bool is_length_asked(const Draft& draft) {
  return draft.asked.chosen.steps || draft.asked.chosen.epochs;
}

void set_steps(Draft& draft, double steps) {
  draft.chosen.epochs.reset();
  draft.chosen.steps = std::llround(std::clamp(steps, 1.0, 1e9));
}

/// A length of a run: so many steps or so many passes over the data, whichever is more.
struct Length {
  double steps, passes;

  [[nodiscard]] double steps_for(const Draft& draft) const {
    Settings one_step(draft.chosen);
    one_step.steps = 1;
    return std::max(steps, passes / passes_over(draft.data, one_step, draft.model));
  }
};

/// The frame of about `side` squared pixels that is most like the usual picture.
Size2 backbone_frame(Size2 usual, int64_t side) {
  constexpr int64_t step = Backbone::last_stride;
  const double scale = static_cast<double>(side) / std::sqrt(usual[0] * usual[1]);
  for (int64_t& length : usual)
    length = step * std::max<int64_t>(std::llround(scale * static_cast<double>(length) / step), 1);
  return usual;
}

/// The sizes to choose from, largest first. Small pictures are enlarged, since a backbone has
/// learnt things that are many strides wide.
std::vector<Size2> sizes_for(const Draft& draft) {
  constexpr int64_t step = Backbone::last_stride;
  const Size2 usual = PictureSummary(draft.data.train.facts).median;
  std::vector<Size2> sizes;
  if (draft.model.task->is_dense()) {
    for (int64_t side = 512; side >= 128; side -= step)
      sizes.push_back(
          {std::min(side, usual[0] / step * step), std::min(side, usual[1] / step * step)});
    return sizes;
  }
  const int64_t own = std::llround(std::sqrt(usual[0] * usual[1]));
  const int64_t least = std::clamp<int64_t>(round_up(2 * own, step), 64, 128);
  for (int64_t side = 224; side >= least; side -= step)
    sizes.push_back(backbone_frame(usual, side));
  return sizes;
}

}  // namespace

void spend_time(Draft& draft, Network& network, Device device) {
  if (!is_length_asked(draft)) set_steps(draft, affordable_steps(draft, network, device));
}

void plan_default_backbone(Draft& draft, Network& network, Device device) {
  Choices& chosen = draft.chosen;
  const bool is_dense = draft.model.task->is_dense();
  const Length enough = is_dense ? Length{600, 0} : Length{200, 6};
  const Length plenty = is_dense ? Length{1000, 100} : Length{300, 30};
  const auto steps_to_take = [&] {
    const double affordable = affordable_steps(draft, network, device);
    return chosen.time ? affordable : std::min(affordable, plenty.steps_for(draft));
  };
  const int64_t least_batch = *chosen.batch;
  // A long run loses nothing by larger batches, which a GPU takes more cheaply.
  const auto choose_batch = [&] {
    constexpr double many_steps = 5000;
    if (draft.asked.chosen.batch || is_length_asked(draft)) return;
    chosen.batch = least_batch;
    while (*chosen.batch < 8 * least_batch && steps_to_take() > many_steps) *chosen.batch *= 2;
  };
  for (const Size2 size : draft.asked.chosen.size ? std::vector{*chosen.size} : sizes_for(draft)) {
    chosen.size = draft.model.preprocessing.size = size;
    choose_batch();
    if (affordable_steps(draft, network, device) >= enough.steps_for(draft)) break;
  }
  if (!is_length_asked(draft)) set_steps(draft, steps_to_take());
}

}  // namespace convoy::detail
