#include "network.hpp"

#include "operations.hpp"

namespace convoy::elixir {

Network::Network(const Term& layers, Device device, DType dtype) {
  for (const Term& layer : layers.items()) {
    const std::string& kind = layer[0].atom();
    ends_in_softmax_ = kind == "function" && layer[1].atom() == "softmax";
    if (kind == "function") {
      layers_.emplace_back(
          [name = layer[1].atom()](const Tensor& x, bool) { return activate(x, name); });
    } else if (kind == "pooling") {
      layers_.emplace_back(
          [height = layer[1].integer(), width = layer[2].integer()](const Tensor& x, bool) {
            return max_pool2d(x, tile_of(x, height, width));
          });
    } else if (kind == "full") {
      layers_.emplace_back([](const Tensor& x, bool) { return flatten(x); });
    } else {
      layers_.push_back(weighted_layer(layer, device, dtype));
    }
  }
}

Network::Layer Network::weighted_layer(const Term& layer, Device device, DType dtype) {
  const Tensor& weights = weights_.emplace_back(layer[1].tensor().to(dtype).to(device));
  Tensors& moments = moments_.emplace_back();
  for (const Term& moment : layer[2].items()) moments.push_back(moment.tensor());
  rates_.push_back(layer[3].number());
  const auto masked = [weights, probability = layer[4].number()](bool training) {
    return probability == 0 ? weights : dropout(weights, probability, training);
  };
  if (layer[0].atom() == "weight")
    return [=](const Tensor& x, bool training) { return matmul(of_rank(2, x), masked(training)); };
  if (layer[0].atom() == "bias")
    return [=](const Tensor& x, bool training) { return add(x, masked(training)); };
  return [=, options = conv_options(layer[5], layer[6])](const Tensor& x, bool training) {
    return conv2d(x, masked(training), {}, options);
  };
}

Tensors Network::forward(const Tensor& x, bool training) const {
  Tensors values{x};
  for (const Layer& layer : layers_) values.push_back(layer(values.back(), training));
  return values;
}

Tensor Network::output(const Tensor& x) const { return forward(x, false).back(); }

Tensor Network::loss(const Tensor& x, const Tensor& targets, const std::string& loss,
                     bool training) const {
  const Tensors values = forward(x, training);
  if (loss != "cross" || !ends_in_softmax_) return loss_of(values.back(), targets, loss);
  const Tensor& logits = values[values.size() - 2];
  require_same_shape(logits, targets);
  return softmax_cross_entropy(logits, targets);
}

optim::Optimizer Network::optimizer(const std::string& method) const {
  // All layers decide together, since a small one's signs say little.
  Tensors last_of_each;
  for (const Tensors& moments : moments_)
    last_of_each.push_back(reshape(moments.at(moments.size() - 1), {-1}));
  const bool goes_on = !weights_.empty() && could_be_state_of(method, concat(last_of_each, 0));
  return make_optimizer(method, weights_, rates_,
                        goes_on ? moments_ : std::vector<Tensors>(weights_.size()));
}

Term Network::learnt(optim::Optimizer& optimizer) const {
  const optim::History history = optimizer.history();
  Term::List layers;
  for (size_t i = 0; i < weights_.size(); ++i) {
    const Tensors& moments = history.moments[i];
    layers.emplace_back(Term::Tuple{weights_[i], Term::List(moments.begin(), moments.end())});
  }
  return layers;
}

}  // namespace convoy::elixir
