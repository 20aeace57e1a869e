#pragma once

#include "data/scaling.hpp"
#include "nn/network.hpp"
#include "nn/recipe.hpp"

namespace convoy::detail {

/// Scores each block of a picture: 0 for real, and 1 for made. All its layers but the last have
/// spectral norm (Miyato et al., 2018), which keeps its gradients of use to the generator.
class Critic final : public nn::Module {
 public:
  Critic(const std::vector<LayerSpec>& layers, const TensorType& example, Device device);

  /// Its scores, for any number of batches of one step. Each call is one power iteration.
  TensorFunction for_step();

  /// A scalar: how clearly it has told the two kinds apart of late, from 0 to 1.
  [[nodiscard]] const Tensor& lead() const { return lead_; }
  void update_lead(const Tensor& of_made, const Tensor& of_real) const;

 private:
  Tensor forward(const Tensor& x) override { return for_step()(x); }

  Network* layers_;
  /// Each weight that is normalized, and its first left singular vector.
  std::vector<std::pair<nn::NamedTensor, Tensor>> normalized_;
  Tensor lead_;
};

}  // namespace convoy::detail
