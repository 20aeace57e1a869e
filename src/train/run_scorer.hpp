// How a run is scored, on its way and at its end, and which weights it ends with.
#pragma once

#include "train/best_weights.hpp"
#include "train/run_files.hpp"
#include "train/training_data.hpp"

namespace convoy::detail {

class RunScorer {
 public:
  using Say = std::function<void(const std::string& topic, const std::string& line)>;

  /// The first three must outlast it.
  RunScorer(const TrainingJob& job, const Model& model, const TrainingData& data, Device device)
      : job_(&job), model_(&model), data_(&data), device_(device) {}

  /// `kept` holds the `best_tensors` of a resumed run, among others.
  void keep_best_weights(const Settings& settings, const nn::NamedTensors& kept);
  /// Takes every report of progress.
  void watch(const Progress& progress);
  [[nodiscard]] nn::NamedTensors best_tensors() const {
    return best_ ? best_->tensors() : nn::NamedTensors();
  }

  /// Of the present weights, by all ranks.
  [[nodiscard]] Evaluation validate() const;
  /// The same by this rank alone, which then has all the examples.
  Evaluation validate_alone(Examples& examples) const;

  /// Writes the model, and scores it. A lone rank gets the examples for its report.
  TrainingResult finish(const Progress& progress, RunFiles& files, Examples& examples,
                        const Say& say);

 private:
  [[nodiscard]] Evaluation score_to_choose() const;
  [[nodiscard]] Evaluation with_omissions(Evaluation evaluation) const;
  [[nodiscard]] std::optional<Evaluation> score_test(const Say& say) const;

  const TrainingJob* job_;
  const Model* model_;
  const TrainingData* data_;
  Device device_;
  std::optional<BestWeights> best_;
};

}  // namespace convoy::detail
