#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <variant>

#include "convoy/module.hpp"

namespace convoy::optim {

// The rules and their defaults are those of torch.optim.

struct Sgd {
  double rate = 1e-3;
  double momentum = 0;
  bool nesterov = false;
  double weight_decay = 0;
};

struct Adam {
  double rate = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 0;
};

using Rule = std::variant<Sgd, Adam>;

/// How one parameter's updates differ from the rule's.
struct ParameterSettings {
  double rate_factor = 1;
  std::optional<double> weight_decay = {};
  /// If positive, the weights are clamped to this distance from zero after each update.
  double clip = 0;
  /// Keeps the weights and their optimizer state as they are.
  bool frozen = false;
};

/// Updates parameters, all in one pass. A step whose loss or gradients are not finite changes
/// nothing: no weight, no optimizer state and no running statistic.
class Optimizer {
 public:
  /// Takes the module's parameters at the first step, by when it has made them.
  Optimizer(const nn::Module& module, const Rule& rule);
  Optimizer(const Tensors& parameters, const Rule& rule);
  Optimizer(Optimizer&&) noexcept;
  Optimizer& operator=(Optimizer&&) noexcept;
  ~Optimizer();

  /// One step against a loss, inside `compile`. Returns an i32 scalar: 1 if the step was finite.
  /// `rate`, if defined, is an f64 scalar that replaces the optimizer's own for this step.
  Tensor minimize(const Tensor& loss, const Tensor& rate = {});

  /// These two take effect at the next step, in functions that are already compiled too.
  void set_rate(double rate);
  void configure(const Tensor& parameter, const ParameterSettings& settings);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace convoy::optim
