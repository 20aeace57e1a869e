#include "train/starts.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/errors.hpp"
#include "data/principal_components.hpp"
#include "nn/analysis/head.hpp"
#include "ops/conv.hpp"
#include "ops/spatial.hpp"

namespace convoy::detail {
namespace {

/// The weights of a convolution without groups.
struct Filters : nn::NamedTensor {
  bool reads_input;
};

/// But for the head's.
std::vector<Filters> filters_of(const Network& network) {
  const nn::NamedTensors state = network.state();
  const std::vector<std::string> head = head_of(network);
  std::vector<Filters> found;
  std::set<std::string_view> pictures{Network::input};
  for (const Network::Node& node : network.nodes()) {
    if (node.op.as<Pad>() && pictures.contains(node.inputs[0])) pictures.insert(node.outputs[0]);
    const auto* conv = node.op.as<Conv2d>();
    if (!conv || conv->groups > 1) continue;
    const std::string& name = node.inputs[1];
    const auto weight = std::ranges::find(state, name, &nn::NamedTensor::name);
    if (weight != state.end() && std::ranges::count(head, name) == 0)
      found.push_back({*weight, pictures.contains(node.inputs[0])});
  }
  return found;
}

/// Replaces the first filters. The values are in row-major order.
void overwrite(const Tensor& filters, const std::vector<float>& first) {
  std::vector<float> values = filters.to_values();
  std::copy_n(first.begin(), std::min(first.size(), values.size()), values.begin());
  filters.assign(Tensor::from_values(filters.shape(), values, filters.device()));
}

/// Each component comes with both signs, so that the activation after it loses nothing.
void whiten(const Tensor& filters, const Preprocessing& input, const PictureSet& pictures) {
  // It keeps directions that hold only noise from being blown up.
  constexpr double least_variance = 5e-4;
  if (const int64_t count = filters.size() / filters.dim(0); count > most_components)
    fail<UsageError>("'init.whiten' takes first filters of at most {} values, and these have {}",
                     most_components, count);
  std::vector<float> values;
  for (const auto& [variance, direction] :
       principal_components(input, pictures, {filters.dim(2), filters.dim(3)})) {
    const double gain = 1 / std::sqrt(variance + least_variance);
    for (const double sign : {1, -1}) {
      for (const double part : direction) values.push_back(static_cast<float>(sign * gain * part));
    }
  }
  overwrite(filters, values);
}

/// Each input channel is passed on by the filter of its number.
void make_identity(const Tensor& filters) {
  const int64_t inputs = filters.dim(1), height = filters.dim(2), width = filters.dim(3);
  std::vector<float> values(inputs * inputs * height * width);
  for (int64_t c = 0; c < inputs; ++c)
    values[((c * inputs + c) * height + height / 2) * width + width / 2] = 1;
  overwrite(filters, values);
}

}  // namespace

void start_convolutions(const Model& model, const RunPlan& plan, const Samples& train) {
  const Settings& settings = plan.settings;
  const bool has_weights = !settings.weights.empty() && settings.weights != no_weights;
  if (has_weights || (!settings.init_whiten && !settings.init_identity)) return;
  const bool is_new = !plan.model.network;
  const std::vector<Filters> all = filters_of(*model.network);
  if (settings.init_whiten && std::ranges::none_of(all, &Filters::reads_input))
    fail<UsageError>(
        "'init.whiten' needs a network that begins with a convolution, without groups");
  for (const Filters& filters : all) {
    if (!filters.reads_input) {
      if (is_new && settings.init_identity) make_identity(filters.tensor);
    } else if (settings.init_whiten) {
      if (is_new) whiten(filters.tensor, model.preprocessing, train.pictures);
      model.network->freeze(filters.name, filters.tensor);
    }
  }
}

}  // namespace convoy::detail
