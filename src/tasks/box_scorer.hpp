#pragma once

#include "model/detector.hpp"
#include "tasks/metrics/box_matching.hpp"
#include "tasks/metrics/scorer.hpp"

namespace convoy::detail {

/// For each of the boxes' classes, its place among the model's or, with a warning, -1. Throws if no
/// box is left to ask for.
std::vector<int64_t> match_box_classes(const Boxes& boxes, const Model& model, Warnings& warnings);

class BoxScorer final : public Scorer {
 public:
  BoxScorer(const Model& model, Device device, Examples* examples);

  void add(const Samples& all, const Communicator& ranks) override;
  void pool(const Communicator& ranks) override;
  Evaluation finish() override;

  /// For each class. One with few boxes gets that of all classes together.
  [[nodiscard]] std::vector<double> best_thresholds();

 private:
  void add_loss(const Detections& found, std::span<const LabelledBox> truths,
                std::span<const int64_t> places);
  void offer_mistakes(const PictureSet& pictures, int64_t index, std::span<const FoundBox> found,
                      std::span<const LabelledBox> truths, const BoxMatching& matching);
  void sort_outcomes();
  [[nodiscard]] double average_precision(size_t label, int ious, int32_t most_boxes) const;
  [[nodiscard]] ClassTable class_table() const;
  void add_curves() const;

  const Model* model_;
  Examples* examples_;
  Detector detector_;
  Compiled<std::function<Tensors(const Tensor&, const Tensor&)>> losses_;
  /// For each class.
  std::vector<std::vector<BoxOutcome>> outcomes_;
  std::vector<double> truths_;
  double samples_ = 0, loss_ = 0, quality_ = 0;
  /// Pictures that have more boxes of one class than COCO scores.
  double crowded_ = 0;
  WorstMistakes misses_, false_alarms_;
  Warnings warnings_;
};

}  // namespace convoy::detail
