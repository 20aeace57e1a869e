// What a training step takes on two cores, or on an H100. It is reckoned from the network's work,
// and never timed, so that the same command always takes the same steps.
#pragma once

#include "nn/network.hpp"
#include "ops/window.hpp"

namespace convoy::detail {

/// In seconds.
struct StepCost {
  double for_step = 0, for_sample = 0;

  /// `sample` is the type of an input of one. `has_muon` adds that optimizer's products.
  StepCost(Network& network, const TensorType& sample, Device device, bool has_muon);
  /// For results of that size.
  void add_critic(Size2 size, bool has_perceptual_loss, Device device);
  [[nodiscard]] double of_batch(int64_t batch) const {
    return for_step + static_cast<double>(batch) * for_sample;
  }
};

/// The default time for a run's steps, which leaves some for reading and scoring.
double usual_seconds(Device device);

}  // namespace convoy::detail
