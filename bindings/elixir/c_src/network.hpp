// A list of DeepPipe2's layers, as a function of tensors.
#pragma once

#include "term.hpp"

namespace convoy::elixir {

class Network {
 public:
  /// Each layer is {:function, name}, {:pooling, height, width} or {:full}, or else {:weight, :bias
  /// or :filter, weights, moments, rate, dropout}, followed for a filter by {stride} and padding.
  explicit Network(const Term& layers, Device device = {}, DType dtype = DType::f32);

  /// The input, and then each layer's result. Only training masks weights.
  [[nodiscard]] Tensors forward(const Tensor& x, bool training) const;
  [[nodiscard]] Tensor output(const Tensor& x) const;
  [[nodiscard]] Tensor loss(const Tensor& x, const Tensor& targets, const std::string& loss,
                            bool training) const;
  /// Cross-entropy after a final softmax, and otherwise the square.
  [[nodiscard]] std::string usual_loss() const { return ends_in_softmax_ ? "cross" : "square"; }

  [[nodiscard]] const Tensors& weights() const { return weights_; }
  [[nodiscard]] optim::Optimizer optimizer(const std::string& method) const;
  /// {weights, moments} for each layer that has them.
  [[nodiscard]] Term learnt(optim::Optimizer& optimizer) const;

 private:
  using Layer = std::function<Tensor(const Tensor& x, bool training)>;

  Layer weighted_layer(const Term& layer, Device device, DType dtype);

  std::vector<Layer> layers_;
  bool ends_in_softmax_ = false;
  Tensors weights_;
  std::vector<Tensors> moments_;
  std::vector<double> rates_;
};

}  // namespace convoy::elixir
