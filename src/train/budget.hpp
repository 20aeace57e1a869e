// How a run spends its time: on which size, which batch and how many steps.
#pragma once

#include "tasks/task.hpp"
#include "train/step_cost.hpp"

namespace convoy::detail {

struct Outlay {
  Framing framing;
  int64_t batch, steps;
  /// Whether the time affords the steps that a backbone needs.
  bool is_enough;
};

/// The time of one network on one device. All that it is given must outlast it.
class Budget {
 public:
  /// `chosen` has the defaults too, and what is `asked` is obeyed. The model needs no
  /// network.
  Budget(const TrainingData& data, const Choices& asked, const Choices& chosen, const Model& model,
         Network& network, Device device)
      : data_(&data),
        asked_(&asked),
        chosen_(&chosen),
        model_(&model),
        network_(&network),
        device_(device) {}

  /// All that the time affords, at the chosen size and batch.
  [[nodiscard]] int64_t affordable_steps() const;
  /// The steps that do a new network any good, within the time.
  [[nodiscard]] int64_t steps_from_scratch() const;
  /// The best framing that leaves enough steps, or else the cheapest.
  [[nodiscard]] Outlay for_backbone(const Training& training) const;

 private:
  using Length = Training::Length;

  [[nodiscard]] double steps_of(Length length, Framing framing, int64_t batch) const;
  [[nodiscard]] StepCost cost_at(Size2 size) const;
  [[nodiscard]] double seconds() const;
  [[nodiscard]] Outlay backbone_at(Framing framing, const Training& training) const;

  const TrainingData* data_;
  const Choices *asked_, *chosen_;
  const Model* model_;
  Network* network_;
  Device device_;
};

}  // namespace convoy::detail
