#include "train/budget.hpp"

#include <algorithm>
#include <cmath>

#include "zoo/backbone.hpp"

namespace convoy::detail {
namespace {

int64_t whole_steps(double steps) { return std::llround(std::clamp(steps, 1.0, 1e9)); }

/// The frame of about `side` squared pixels that is most like the usual picture.
Size2 backbone_frame(Size2 usual, int64_t side) {
  constexpr int64_t step = Backbone::last_stride;
  const double scale = static_cast<double>(side) / std::sqrt(usual[0] * usual[1]);
  for (int64_t& length : usual)
    length = step * std::max<int64_t>(std::llround(scale * static_cast<double>(length) / step), 1);
  return usual;
}

/// The sizes to choose from, largest first. Small pictures are enlarged, since a backbone has
/// learnt things that are many strides wide.
std::vector<Size2> sizes_for(Size2 usual, bool is_dense) {
  constexpr int64_t step = Backbone::last_stride;
  std::vector<Size2> sizes;
  if (is_dense) {
    for (int64_t side = 512; side >= 128; side -= step)
      sizes.push_back(
          {std::min(side, usual[0] / step * step), std::min(side, usual[1] / step * step)});
    return sizes;
  }
  const int64_t own = std::llround(std::sqrt(usual[0] * usual[1]));
  const int64_t least = std::clamp<int64_t>(round_up(2 * own, step), 64, 128);
  for (int64_t side = 224; side >= least; side -= step)
    sizes.push_back(backbone_frame(usual, side));
  return sizes;
}

}  // namespace

double Budget::steps_of(Length length, Size2 size, int64_t batch) const {
  Settings one_step;
  one_step.steps = 1;
  one_step.size = size;
  one_step.batch = batch;
  return std::max(length.steps, length.passes / passes_over(*data_, one_step, *model_));
}

StepCost Budget::cost_at(Size2 size) const {
  Model sized = *model_;
  sized.preprocessing.size = size;
  return {*network_, sized.input_type(1), device_, chosen_->optimizer == OptimizerName::muon};
}

double Budget::seconds() const { return chosen_->time.value_or(usual_seconds(device_)); }

int64_t Budget::affordable_steps() const {
  return whole_steps(seconds() / cost_at(model_->preprocessing.size).of_batch(*chosen_->batch));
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
  return std::min(affordable_steps(),
                  whole_steps(steps_of(plenty, model_->preprocessing.size, *chosen_->batch)));
}

Outlay Budget::backbone_at(Size2 size) const {
  const bool is_dense = model_->task->is_dense();
  const Length enough = is_dense ? Length{600, 0} : Length{200, 6};
  const Length plenty = is_dense ? Length{1000, 100} : Length{300, 30};
  const StepCost cost = cost_at(size);
  int64_t batch = *chosen_->batch;
  const auto affordable = [&] { return seconds() / cost.of_batch(batch); };
  const auto steps = [&] {
    return chosen_->time ? affordable() : std::min(affordable(), steps_of(plenty, size, batch));
  };
  // A long run loses nothing by larger batches, which a GPU takes more cheaply.
  constexpr double many_steps = 5000;
  const bool is_batch_open = !asked_->batch && !asked_->steps && !asked_->epochs;
  while (is_batch_open && batch < 8 * *chosen_->batch && steps() > many_steps) batch *= 2;
  return {size, batch, whole_steps(steps()), affordable() >= steps_of(enough, size, batch)};
}

Outlay Budget::for_backbone() const {
  if (asked_->size) return backbone_at(*asked_->size);
  Outlay outlay{};
  for (const Size2 size :
       sizes_for(PictureSummary(data_->train.facts).median, model_->task->is_dense())) {
    outlay = backbone_at(size);
    if (outlay.is_enough) break;
  }
  return outlay;
}

}  // namespace convoy::detail
