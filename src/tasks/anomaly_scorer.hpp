#pragma once

#include "model/explainer.hpp"
#include "tasks/metrics/scorer.hpp"

namespace convoy::detail {

/// From a network's output for one picture: each patch's distance, as f32[1, 1, h, w].
Tensor distance_map(const Model& model, std::span<const float> raw);

class AnomalyScorer final : public Scorer {
 public:
  AnomalyScorer(const Model& model, Device device, Examples* examples);

  void add(const Samples& all, const Communicator& ranks) override;
  void pool(const Communicator& ranks) override;
  Evaluation finish() override;

 private:
  void add_pixels(const Picture& mask, std::span<const float> raw);

  const Model* model_;
  Examples* examples_;
  Predictor predictor_;
  Explainer explainer_;
  /// By the label of their pictures.
  std::map<std::string, std::vector<double>> scores_;
  /// How many sound and how many defective pixels have each distance, to a thousandth.
  std::array<std::vector<double>, 2> pixels_;
  WorstMistakes misses_, false_alarms_;
};

}  // namespace convoy::detail
