// How a run is scored, on its way and at its end, and which weights and thresholds it ends with.
#pragma once

#include "tasks/task.hpp"
#include "train/best_weights.hpp"
#include "train/resolve.hpp"
#include "train/run_files.hpp"

namespace convoy::detail {

class RunScorer {
 public:
  using Say = std::function<void(const std::string& topic, const std::string& line)>;

  /// The model and the data must outlast it.
  RunScorer(Model& model, const TrainingData& data, const Machine& machine)
      : model_(&model), data_(&data), device_(machine.device), ranks_(machine.ranks) {}

  /// `kept` holds the `best_tensors` of a resumed run, among others.
  void keep_best_weights(const Settings& settings, const nn::NamedTensors& kept);
  /// Takes every report of progress.
  void watch(const Progress& progress);
  /// A few times in a run, keeps what the network makes of the first validation sample.
  void take_snapshot(const Progress& progress);
  /// With the finished model's picture and the truth after them.
  [[nodiscard]] Comparison snapshots_up_to(const Examples& finished) const;
  [[nodiscard]] nn::NamedTensors best_tensors() const {
    return best_ ? best_->tensors() : nn::NamedTensors();
  }

  /// Of the present weights, by all ranks.
  [[nodiscard]] Evaluation validate() const;
  /// The same by this rank alone, which then has all the examples.
  Evaluation validate_alone(Examples& examples) const;

  /// Writes the model, and scores it. `examples` may be null, and must be for several ranks.
  TrainingResult finish(const Progress& progress, RunFiles& files, Examples* examples,
                        const Say& say);

 private:
  [[nodiscard]] Evaluation score_to_choose() const;
  [[nodiscard]] Evaluation with_omissions(Evaluation evaluation) const;
  [[nodiscard]] std::optional<Evaluation> score_test(const Say& say) const;

  Model* model_;
  const TrainingData* data_;
  Device device_;
  Communicator ranks_;
  std::optional<BestWeights> best_;
  Comparison snapshots_;
  int64_t last_stage_ = 0;
};

}  // namespace convoy::detail
