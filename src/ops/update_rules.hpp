// How each optimizer moves one weight. `begin` settles what a tensor's elements share.
#pragma once

#include <cmath>
#include <string_view>

#include "graph/portable.hpp"

namespace convoy::detail {

/// What one parameter's update depends on, besides its elements.
struct UpdateContext {
  double rate;
  double weight_decay;
  /// Counts this update, from 1.
  int64_t count;

  /// Corrects a moving average that began at zero. Squaring costs a GPU far less than pow.
  [[nodiscard]] CONVOY_HOST_DEVICE double correction(double beta) const {
    double power = 1;
    for (int64_t rest = count; rest > 0; rest /= 2, beta *= beta) {
      if (rest % 2 == 1) power *= beta;
    }
    return 1 / (1 - power);
  }
};

struct SgdRule {
  static constexpr std::string_view name = "sgd";
  static constexpr int slots = 1;
  static constexpr bool counts_updates = false;
  double momentum = 0;
  bool nesterov = false;
  /// Whether the rate scales what enters the velocity, instead of what leaves it. That velocity
  /// points against the gradient.
  bool classical = false;

  void attributes(auto& visit) {
    visit("momentum", momentum);
    visit("nesterov", nesterov);
    visit("classical", classical);
  }

  template <class T>
  struct Step {
    T rate, gain, decay, momentum;
    /// The direction is this much of the gradient and this much of the velocity.
    T of_gradient, of_velocity;

    CONVOY_HOST_DEVICE T operator()(T weight, T gradient, T* velocity, T*) const {
      gradient += decay * weight;
      *velocity = momentum * *velocity + gain * gradient;
      return weight - rate * (of_gradient * gradient + of_velocity * *velocity);
    }
  };
  template <class T>
  [[nodiscard]] CONVOY_HOST_DEVICE Step<T> begin(const UpdateContext& context) const {
    return {T(classical ? -1 : context.rate),
            T(classical ? -context.rate : 1),
            T(context.weight_decay),
            T(momentum),
            T(nesterov ? 1 : 0),
            T(nesterov ? momentum : 1)};
  }
};

struct AdamRule {
  static constexpr std::string_view name = "adam";
  static constexpr int slots = 2;
  static constexpr bool counts_updates = true;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  /// Whether decay shrinks the weight directly, as in AdamW, instead of joining the gradient.
  bool decoupled = false;

  void attributes(auto& visit) {
    visit("beta1", beta1);
    visit("beta2", beta2);
    visit("epsilon", epsilon);
    visit("decoupled", decoupled);
  }

  template <class T>
  struct Step {
    T rate, decay, shrink, pull1, pull2, deviation_scale, epsilon;

    CONVOY_HOST_DEVICE T operator()(T weight, T gradient, T* mean, T* square) const {
      gradient += decay * weight;
      *mean += pull1 * (gradient - *mean);
      *square += pull2 * (gradient * gradient - *square);
      return shrink * weight - rate * *mean / (std::sqrt(*square) * deviation_scale + epsilon);
    }
  };
  template <class T>
  [[nodiscard]] CONVOY_HOST_DEVICE Step<T> begin(const UpdateContext& context) const {
    return {T(context.rate * context.correction(beta1)),
            T(decoupled ? 0 : context.weight_decay),
            T(decoupled ? 1 - context.rate * context.weight_decay : 1),
            T(1 - beta1),
            T(1 - beta2),
            T(std::sqrt(context.correction(beta2))),
            T(epsilon)};
  }
};

/// The first half of Muon's step: it leaves Nesterov's direction in the second slot, and the weight
/// as it is.
struct LookAheadRule {
  static constexpr std::string_view name = "look_ahead";
  static constexpr int slots = 2;
  double momentum = 0;

  void attributes(auto& visit) { visit("momentum", momentum); }

  template <class T>
  struct Step {
    T momentum;

    CONVOY_HOST_DEVICE T operator()(T weight, T gradient, T* velocity, T* direction) const {
      *velocity = momentum * *velocity + gradient;
      *direction = gradient + momentum * *velocity;
      return weight;
    }
  };
  template <class T>
  [[nodiscard]] CONVOY_HOST_DEVICE Step<T> begin(const UpdateContext&) const {
    return {T(momentum)};
  }
};

/// Adagrad and RMSprop: both divide the gradient by the root of an accumulated square.
template <class T>
struct RootStep {
  T rate, decay, keep, gain, epsilon;

  CONVOY_HOST_DEVICE T operator()(T weight, T gradient, T* square, T*) const {
    gradient += decay * weight;
    *square = keep * *square + gain * gradient * gradient;
    const T root = std::sqrt(*square) + epsilon;
    return weight - rate * gradient / (root == 0 ? T(1) : root);
  }
};

struct AdagradRule {
  static constexpr std::string_view name = "adagrad";
  static constexpr int slots = 1;
  static constexpr bool counts_updates = false;
  double epsilon = 0;

  void attributes(auto& visit) { visit("epsilon", epsilon); }
  template <class T>
  [[nodiscard]] CONVOY_HOST_DEVICE RootStep<T> begin(const UpdateContext& context) const {
    return {T(context.rate), T(context.weight_decay), 1, 1, T(epsilon)};
  }
};

struct RmsPropRule {
  static constexpr std::string_view name = "rmsprop";
  static constexpr int slots = 1;
  static constexpr bool counts_updates = false;
  double smoothing = 0.99;
  double epsilon = 1e-6;

  void attributes(auto& visit) {
    visit("smoothing", smoothing);
    visit("epsilon", epsilon);
  }
  template <class T>
  [[nodiscard]] CONVOY_HOST_DEVICE RootStep<T> begin(const UpdateContext& context) const {
    return {T(context.rate), T(context.weight_decay), T(smoothing), T(1 - smoothing), T(epsilon)};
  }
};

}  // namespace convoy::detail
