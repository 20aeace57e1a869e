#include "operations.hpp"

#include <algorithm>

namespace convoy::elixir {
namespace {

optim::Rule rule_named(const std::string& method) {
  constexpr double rate = 1;
  if (method == "sgd") return optim::Sgd{rate};
  if (method == "momentum") return optim::Momentum{rate};
  if (method == "adagrad") return optim::Adagrad{rate};
  if (method == "rms") return optim::RmsProp{rate};
  if (method == "adam") return optim::Adam{.rate = rate, .epsilon = 1e-6};
  throw UsageError("unknown method :" + method +
                   "; choose from :sgd, :momentum, :adagrad, :rms, :adam");
}

bool have_same_shapes(const Tensors& given, const Tensors& own) {
  return std::ranges::equal(given, own, {}, &Tensor::shape, &Tensor::shape);
}

}  // namespace

Tensor of_rank(int64_t rank, const Tensor& x) {
  if (x.rank() == rank) return x;
  throw ShapeError("expected " + std::to_string(rank) + " sizes, not " + shape_text(x.shape()));
}

void require_same_shape(const Tensor& a, const Tensor& b) {
  if (a.shape() == b.shape()) return;
  throw ShapeError("the sizes " + shape_text(a.shape()) + " and " + shape_text(b.shape()) +
                   " differ");
}

Tensor add(const Tensor& a, const Tensor& b) {
  const bool repeats_a_row =
      a.rank() == 2 && b.rank() == 2 && a.dim(1) == b.dim(1) && std::min(a.dim(0), b.dim(0)) == 1;
  if (!repeats_a_row) require_same_shape(a, b);
  return a + b;
}

Tensor activate(const Tensor& x, const std::string& function) {
  if (function == "sigmoid") return sigmoid(x);
  if (function == "tanh") return tanh(x);
  if (function == "relu") return relu(x);
  if (function == "softmax") return softmax(of_rank(2, x));
  throw UsageError("unknown function :" + function +
                   "; choose from :sigmoid, :tanh, :relu, :softmax");
}

ConvOptions conv_options(const Term& stride, const Term& padding) {
  if (padding.integer() < 0) throw UsageError("the padding must not be negative");
  return {.stride = {stride[0].integer(), stride[1].integer()}, .padding = padding.integer()};
}

Pair tile_of(const Tensor& x, int64_t height, int64_t width) {
  if (height < 1 || width < 1 || of_rank(4, x).dim(2) % height != 0 || x.dim(3) % width != 0)
    throw ShapeError("tiles of " + shape_text({height, width}) + " do not divide " +
                     shape_text(x.shape()));
  return {height, width};
}

Tensor loss_of(const Tensor& y, const Tensor& targets, const std::string& loss) {
  require_same_shape(y, targets);
  if (loss == "square") return half_squared_error(y, targets);
  if (loss == "cross") return cross_entropy(y, targets);
  throw UsageError("unknown loss :" + loss + "; choose from :square, :cross");
}

Tensor labels_for(const Tensor& scores, const Term& labels) {
  const std::vector<int64_t> places = labels.integers();
  const int64_t classes = of_rank(2, scores).dim(1);
  for (const int64_t label : places) {
    if (label < 0 || label >= classes)
      throw UsageError("the label " + std::to_string(label) + " is not below " +
                       std::to_string(classes));
  }
  return Tensor::from_values({std::ssize(places)}, places, scores.device());
}

Tensor standardize(const Tensor& x) { return x.rank() == 4 ? center_samples(x) : x; }

bool could_be_state_of(const std::string& method, const Tensor& state) {
  const bool has_negatives = summary(state).min < 0;
  // Sums of squares have none, and a velocity of many elements hardly ever lacks them.
  constexpr int64_t many = 16;
  return method == "momentum" ? has_negatives || state.size() < many : !has_negatives;
}

optim::Optimizer make_optimizer(const std::string& method, const Tensors& weights,
                                const std::vector<double>& rates,
                                const std::vector<Tensors>& moments) {
  optim::Optimizer optimizer(weights, rule_named(method));
  const optim::History history = optimizer.history();
  for (size_t i = 0; i < weights.size(); ++i) {
    optimizer.configure(weights[i], {.rate_factor = rates[i]});
    const Tensors& own = history.moments[i];
    if (!have_same_shapes(moments[i], own)) continue;
    for (size_t k = 0; k < own.size(); ++k) own[k].assign(moments[i][k].to(own[k].device()));
  }
  return optimizer;
}

void require_finite(const Tensor& flag) {
  if (flag.item() == 0)
    throw Error("the loss or its gradients are not finite; try a lower learning rate");
}

}  // namespace convoy::elixir
