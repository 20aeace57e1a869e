#include "train/best_weights.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/errors.hpp"
#include "graph/ranks.hpp"
#include "graph/tensor_data.hpp"

namespace convoy::detail {
namespace {

constexpr std::string_view scores_name = "best_scores";
std::string name_in_checkpoint(const std::string& name) { return "best/" + name; }

/// The metric, so that more is better.
double merit_of(const Evaluation& evaluation) {
  return evaluation.is_lower_better ? -evaluation.metric.value : evaluation.metric.value;
}

/// The least of many losses is a little low by luck, and more so on few samples.
double share_by_luck(const Evaluation& last) {
  constexpr double least = 0.02;
  if (last.counts_pixels || last.is_worse_than_guessing) return least;
  return std::max(least, 0.5 / std::sqrt(last.samples));
}

}  // namespace

BestWeights::BestWeights(nn::Module& module, int64_t candidates, const nn::NamedTensors& kept)
    : module_(&module), candidates_(candidates) {
  if (std::ranges::count(kept, scores_name, &nn::NamedTensor::name) == 0) return;
  const auto find = [&](std::string_view name, const TensorType& type) {
    const auto found = std::ranges::find(kept, name, &nn::NamedTensor::name);
    if (found == kept.end() || type_of(found->tensor) != type)
      fail("the checkpoint is damaged: it has no {} of {}", name, type);
    return found->tensor;
  };
  const std::vector<double> scores = find(scores_name, {DType::f64, {3}}).to_values<double>();
  step_ = std::llround(scores[0]);
  loss_ = scores[1];
  merit_ = scores[2];
  for (const auto& [name, tensor] : module.state())
    state_.push_back(find(name_in_checkpoint(name), type_of(tensor)));
}

bool BestWeights::is_due(const Progress& progress) const {
  if (!progress.ends_epoch || progress.step == progress.steps) return false;
  // Little data is often learnt in the first few epochs.
  const int64_t period = ceil_div(progress.epochs, candidates_);
  return progress.epoch < period ? std::has_single_bit<uint64_t>(progress.epoch)
                                 : progress.epoch % period == 0;
}

void BestWeights::offer(int64_t step, const Evaluation& evaluation, const Communicator& ranks) {
  const bool is_best = std::isfinite(evaluation.loss) && (!has_any() || evaluation.loss < loss_);
  if (gather_values(ranks, "best weights", int{is_best}).front() == 0) return;
  step_ = step;
  loss_ = evaluation.loss;
  merit_ = merit_of(evaluation);
  state_.clear();
  for (const auto& [name, tensor] : module_->state())
    state_.push_back(tensor.to(Device::cpu()).clone());
}

std::optional<int64_t> BestWeights::restore_if_better(const Evaluation& last,
                                                      const Communicator& ranks) {
  // A classifier's loss often rises while it still gets more right.
  const bool loses_nothing =
      merit_ >= merit_of(last) || last.only_guesses || last.is_worse_than_guessing;
  const bool is_better =
      !std::isfinite(last.loss) || (loss_ < (1 - share_by_luck(last)) * last.loss && loses_nothing);
  if (gather_values(ranks, "last weights", int{has_any() && is_better}).front() == 0)
    return std::nullopt;
  for (size_t i = 0; const auto& [name, tensor] : module_->state())
    tensor.assign(state_[i++].to(tensor.device()));
  return step_;
}

nn::NamedTensors BestWeights::tensors() const {
  if (!has_any()) return {};
  nn::NamedTensors tensors{
      {std::string(scores_name),
       Tensor::from_values<double>({3}, {static_cast<double>(step_), loss_, merit_})}};
  for (size_t i = 0; const auto& [name, tensor] : module_->state())
    tensors.push_back({name_in_checkpoint(name), state_[i++]});
  return tensors;
}

}  // namespace convoy::detail
