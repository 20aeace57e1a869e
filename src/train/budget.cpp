#include "train/budget.hpp"

#include <algorithm>
#include <cmath>

#include "train/default_backbone.hpp"

namespace convoy::detail {
namespace {

int64_t whole_steps(double steps) { return std::llround(std::clamp(steps, 1.0, 1e9)); }

}  // namespace

double Budget::steps_of(Length length, Framing framing, int64_t batch) const {
  Settings one_step;
  one_step.steps = 1;
  one_step.size = framing.size;
  one_step.window = framing.window;
  one_step.batch = batch;
  return std::max(length.steps, length.passes / passes_over(*data_, one_step, *model_));
}

StepCost Budget::cost_at(Size2 size) const {
  Model sized = *model_;
  sized.preprocessing.size = size;
  StepCost cost(*network_, sized.input_type(1), device_, chosen_->optimizer == OptimizerName::muon);
  if (chosen_->realistic == true)
    cost.add_critic(Region{.size = size}.scaled(model_->picture.scale).size,
                    chosen_->perceptual_loss > 0.0, device_);
  return cost;
}

double Budget::seconds() const {
  return chosen_->time.value_or(usual_seconds(device_) / (has_many_pixels(*data_) ? 1 : 20));
}

int64_t Budget::affordable_steps() const {
  const Size2 seen = chosen_->window.value_or(model_->preprocessing.size);
  return whole_steps(seconds() / cost_at(seen).of_batch(*chosen_->batch));
}

int64_t Budget::steps_from_scratch() const {
  // Longer runs only learn little data by heart. Patches have a target at each pixel.
  Length plenty{1000, 5 * static_cast<double>(chosen_->epochs.value_or(0))};
  if (model_->task->is_dense()) {
    const auto targets =
        static_cast<double>(PictureSummary(data_->train.facts).pixels * model_->outputs());
    plenty = {static_cast<double>(chosen_->steps.value_or(0)),
              std::min(4 * targets / static_cast<double>(network_->count_weights()), 1000.0)};
  }
  const Size2 size = model_->preprocessing.size;
  return std::min(affordable_steps(), whole_steps(steps_of(plenty, {size, size}, *chosen_->batch)));
}

Outlay Budget::backbone_at(Framing framing, const Training& training) const {
  const StepCost cost = cost_at(framing.window);
  int64_t batch = *chosen_->batch;
  const auto affordable = [&] { return seconds() / cost.of_batch(batch); };
  const auto steps = [&] {
    return chosen_->time ? affordable()
                         : std::min(affordable(), steps_of(training.plenty, framing, batch));
  };
  // A long run loses nothing by larger batches, which a GPU takes more cheaply.
  constexpr double many_steps = 5000;
  const bool is_batch_open = !asked_->batch && !asked_->steps && !asked_->epochs;
  const auto is_enough = [&] { return affordable() >= steps_of(training.enough, framing, batch); };
  while (is_batch_open && training.least_batch > 0 && batch >= 2 * training.least_batch &&
         !is_enough())
    batch /= 2;
  while (is_batch_open && batch < 8 * *chosen_->batch && steps() > many_steps) batch *= 2;
  return {framing, batch, whole_steps(steps()), is_enough()};
}

Outlay Budget::for_backbone(const Training& training) const {
  if (const auto& size = asked_->size)
    return backbone_at({*size, asked_->window.value_or(*size)}, training);
  Outlay outlay{};
  for (const auto& [size, window] : training.framings) {
    outlay = backbone_at({size, asked_->window.value_or(window)}, training);
    if (outlay.is_enough) break;
  }
  return outlay;
}

}  // namespace convoy::detail
