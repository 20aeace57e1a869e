// From the box that each of a detector's points proposes to one box for each object.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "convoy/tensor.hpp"
#include "ops/box_geometry.hpp"

namespace convoy::detail {

struct FoundBox {
  Box box;
  float score = 0;
  /// Its place among the model's names.
  int32_t label = 0;
};

/// The channels of a detector's answer [N, 6, P, 1], after the four of a Box in the frame's pixels.
/// Each point proposes its likeliest class.
struct Proposal {
  static constexpr int64_t score = 4, label = 5, channels = 6;
};

/// No threshold gives a box that scores less.
inline constexpr double least_score = 0.001;
/// A box gives way to a better one of its class that has more than this IoU with it.
inline constexpr float suppressing_iou = 0.65F;

/// Non-maximum suppression of one picture's answer, as it lies in memory. It gives the boxes that
/// reach their classes' thresholds, the best first.
std::vector<FoundBox> suppressed(std::span<const float> answer, std::span<const double> thresholds);

/// The columns of what a detector's ONNX file gives.
inline constexpr std::array box_columns{"sample", "left",  "top",  "right",
                                        "bottom", "score", "class"};

/// The same for a batch of answers, as that file gives it: a row for each box, on their device.
Tensor rows_of_boxes(const Tensor& answers, std::span<const double> thresholds);

}  // namespace convoy::detail
