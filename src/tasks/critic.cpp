#include "tasks/critic.hpp"

#include <numeric>

#include "convoy/ops.hpp"

namespace convoy::detail {

Critic::Critic(const std::vector<LayerSpec>& layers, const TensorType& example, Device device)
    : layers_(&add("layers", Network::record(*build_layer_list(layers, 1), example, device))),
      lead_(Tensor::full({}, 1, DType::f32, device)) {
  adopt("lead", lead_, false);
  nn::NamedTensors weights = layers_->parameters();
  std::erase_if(weights, [](const nn::NamedTensor& named) { return named.tensor.rank() < 2; });
  if (weights.empty())
    throw UsageError("'critic.layers' has no convolution or linear layer, so it cannot learn");
  weights.pop_back();
  for (const nn::NamedTensor& weight : weights) {
    Shape column(weight.tensor.rank(), 1);
    column[0] = weight.tensor.dim(0);
    const Tensor left = randn(column).to(device);
    adopt("singular." + weight.name, left, false);
    normalized_.emplace_back(weight, left);
  }
}

// The products with vectors are sums, which fuse, stay in float32 and need no other layout.
TensorFunction Critic::for_step() {
  const auto unit = [](const Tensor& x) { return x / sqrt(sum(square(x)) + 1e-24); };
  nn::NamedTensors weights;
  for (const auto& [named, left] : normalized_) {
    const Tensor& weight = named.tensor;
    Axes in_a_row(weight.rank() - 1);
    std::iota(in_a_row.begin(), in_a_row.end(), 1);
    const Tensor right = detach(unit(sum(weight * left, {0}, true)));
    const Tensor image = sum(weight * right, in_a_row, true);
    const Tensor norm = sqrt(sum(square(image)) + 1e-24);
    weights.push_back({named.name, weight / norm});
    left.assign(detach(image / norm));
  }
  return [layers = layers_, weights](const Tensor& x) { return layers->forward_using(x, weights); };
}

void Critic::update_lead(const Tensor& of_made, const Tensor& of_real) const {
  lead_.assign(0.99 * lead_ + 0.01 * detach(clamp01(mean(of_made) - mean(of_real))));
}

}  // namespace convoy::detail
