// COCO's scores of boxes, as pycocotools computes them.
#pragma once

#include <array>
#include <span>

#include "data/targets/boxes.hpp"
#include "model/suppression.hpp"

namespace convoy::detail {

/// The IoUs from 0.5 to 0.95 at which a box may have to match, by their places.
inline constexpr int coco_ious = 10, iou_of_50 = 0, iou_of_75 = 5;
/// COCO scores only so many boxes of each class in a picture.
inline constexpr int32_t coco_most_boxes = 100;

/// What came of one found box.
struct BoxOutcome {
  float score;
  /// Among its picture's boxes of its class, from 0.
  int32_t rank;
  /// A bit for each IoU: whether it has found a box that is asked for, and whether another one.
  uint16_t is_right = 0, is_ignored = 0;

  [[nodiscard]] bool is_right_at(int iou) const { return (is_right >> iou & 1) != 0; }
  [[nodiscard]] bool is_wrong_at(int iou) const {
    return ((is_right | is_ignored) >> iou & 1) == 0;
  }
};

struct BoxMatching {
  /// For each found box.
  std::vector<BoxOutcome> outcomes;
  /// For each true box: the score of the one that has found it at an IoU of 0.5, or else 0.
  std::vector<float> found_at;
};

/// Of one picture, whose found boxes are in order of their scores. Labels are those of one model.
BoxMatching match_boxes(std::span<const FoundBox> found, std::span<const LabelledBox> truths);

/// The best precision at each recall of 0, 0.01 and so on, or beyond it.
struct PrecisionCurve {
  static constexpr int points = 101;
  std::array<double, points> precisions{};

  [[nodiscard]] double average() const;
};

/// Of one class, whose outcomes are in order of their scores. Those from `most_boxes` on in their
/// pictures do not count.
PrecisionCurve precision_curve(std::span<const BoxOutcome> outcomes, int64_t truths, int iou,
                               int32_t most_boxes);

/// The score that has the best F1 at an IoU of 0.5, from such outcomes. Nothing if none is right.
std::optional<double> best_box_threshold(std::span<const BoxOutcome> outcomes, int64_t truths);

}  // namespace convoy::detail
