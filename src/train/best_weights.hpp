// The weights that scored best on the way, which an overfitted run ends with.
#pragma once

#include <optional>

#include "convoy/fit.hpp"
#include "tasks/metrics/evaluation.hpp"

namespace convoy::detail {

class BestWeights {
 public:
  /// It looks at about `candidates` epochs. `kept` holds the `tensors` of a resumed run, among
  /// others.
  BestWeights(nn::Module& module, int64_t candidates, const nn::NamedTensors& kept);

  /// Whether the present weights are a candidate.
  [[nodiscard]] bool is_due(const Progress& progress) const;
  /// Keeps them if their loss is the least so far. All ranks follow the first one's.
  void offer(int64_t step, const Evaluation& evaluation, const Communicator& ranks);
  [[nodiscard]] bool has_any() const { return !state_.empty(); }

  /// Puts them back if they are clearly better than the last, and then gives their step.
  std::optional<int64_t> restore_if_better(const Evaluation& last, const Communicator& ranks);

  /// For a checkpoint.
  [[nodiscard]] nn::NamedTensors tensors() const;

 private:
  nn::Module* module_;
  int64_t candidates_;
  int64_t step_ = 0;
  double loss_ = 0;
  double merit_ = 0;
  /// In the order of the module's state.
  Tensors state_;
};

}  // namespace convoy::detail
