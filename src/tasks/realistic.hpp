// Training against a critic by least squares (Mao et al., 2017), for any task that makes pictures.
#pragma once

#include "tasks/task.hpp"

namespace convoy::detail {

inline constexpr auto realistic_settings = std::to_array<std::string_view>(
    {"realistic", "loss.pixel", "loss.adversarial", "loss.perceptual", "critic.start", "critic.lr",
     "critic.noise"});

/// Throws for those in a run that is not realistic.
void check_realistic_settings(const Request& asked);
/// Makes the choices of a realistic run that follow from its length and its losses.
void decide_on_critic(Draft& draft);

/// What the network has made of a batch.
struct Attempt {
  /// Pictures as they are framed.
  Tensor truth, inputs = {};
  /// In the network's units.
  Tensor target = {}, output = {};
};

/// The model must outlast it.
Objective realistic_objective(const Model& model, const RunPlan& plan, Device device,
                              const std::function<Attempt(const Batch&)>& paint);

}  // namespace convoy::detail
