#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <variant>

#include "convoy/module.hpp"

namespace CONVOY_EXPORT convoy {
namespace optim {

// The rules are those of torch.optim, where it has them.

struct Sgd {
  double rate = 1e-3;
  double momentum = 0;
  bool nesterov = false;
  double weight_decay = 0;
};

/// Classical momentum: v = momentum * v - rate * g. It differs from Sgd's once the rate changes.
struct Momentum {
  double rate = 1e-3;
  double momentum = 0.9;
  double weight_decay = 0;
};

struct Adam {
  double rate = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 0;
};

/// Adam whose decay shrinks the weights directly, instead of joining the gradient.
struct AdamW {
  double rate = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 1e-2;
};

/// With no epsilon, a weight that has had no gradient yet divides by 1.
struct Adagrad {
  double rate = 1e-2;
  double epsilon = 0;
  double weight_decay = 0;
};

struct RmsProp {
  double rate = 1e-2;
  double smoothing = 0.99;
  double epsilon = 1e-6;
  double weight_decay = 0;
};

/// Moves each matrix, or bank of filters, by its Nesterov momentum made orthogonal, and scaled to
/// the size of a step of Adam's. Only matrices decay. The other parameters follow AdamW, and so do
/// a module's last matrix and filters of one channel.
struct Muon {
  double rate = 1e-2;
  double momentum = 0.9;
  /// Of Newton and Schulz's method, which makes it orthogonal.
  int64_t iterations = 5;
  double weight_decay = 0;
};

using Rule = std::variant<Sgd, Momentum, Adam, AdamW, Adagrad, RmsProp, Muon>;

/// Each applies if it is positive.
struct Limits {
  /// Gradients shrink together until their joint L2 norm is at most this.
  double max_gradient_norm = 0;
  /// After each update, weights are clamped to this distance from zero. Biases are exempt: a
  /// module's parameters named "bias", or, among bare tensors, those of fewer than two axes.
  double weight_clip = 0;
};

/// How one parameter's updates differ from the rule's.
struct ParameterSettings {
  double rate_factor = 1;
  std::optional<double> weight_decay = {};
  /// In place of Limits::weight_clip.
  std::optional<double> clip = {};
  /// Keeps the weights and their optimizer state as they are.
  bool frozen = false;
};

/// What an optimizer remembers from step to step.
struct History {
  /// For each parameter: Adam's two means, Muon's velocity and last step, or any other rule's one
  /// velocity, sum or mean.
  std::vector<Tensors> moments;
  /// i64[parameters]: how many updates each has had. Only Adam, AdamW and Muon count them.
  Tensor updates;
};

/// Updates parameters, all in one pass. A step whose loss or gradients are not finite changes
/// nothing: no weight, no optimizer state and no running statistic.
class Optimizer {
 public:
  /// Takes the module's parameters at the first step, by when it has made them.
  Optimizer(const nn::Module& module, const Rule& rule, const Limits& limits = {});
  Optimizer(const Tensors& parameters, const Rule& rule, const Limits& limits = {});
  Optimizer(Optimizer&&) noexcept;
  Optimizer& operator=(Optimizer&&) noexcept;
  ~Optimizer();

  /// One step against a loss, inside `compile`. Returns an i32 scalar: 1 if the step was finite.
  /// `rate`, if defined, is an f64 scalar that replaces the optimizer's own for this step.
  Tensor minimize(const Tensor& loss, const Tensor& rate = {});

  /// Adds a loss's gradients to a running sum, inside `compile`, unless they are not finite.
  /// Returns the same flag.
  Tensor accumulate(const Tensor& loss);
  /// One step against that sum, which it clears. It works outside `compile` too.
  Tensor step();
  /// One step against the caller's gradients, one for each parameter. It does too.
  Tensor step(const Tensors& gradients);

  /// These two take effect at the next step, in functions that are already compiled too.
  void set_rate(double rate);
  void configure(const Tensor& parameter, const ParameterSettings& settings);

  /// Its own tensors, and no copies: assign to them to go on from an earlier run.
  History history();

 private:
  class State;
  std::unique_ptr<State> state_;
};

/// An exponential moving average of a module's parameters and buffers.
class MovingAverage {
 public:
  MovingAverage(const nn::Module& module, double decay);

  /// Takes in the module's present state, inside `compile` or outside it.
  void update();
  /// Overwrites the module's state with the averages.
  void apply() const;
  /// Its own tensors, once it has been updated: a sum for each floating-point tensor of the
  /// module's state, and last what those sums are divided by.
  [[nodiscard]] Tensors history() const;

 private:
  const nn::Module* module_;
  double decay_;
  Tensors pairs_;
};

}  // namespace optim
}  // namespace convoy
