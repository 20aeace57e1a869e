// What a detector's output means, and how it learns from true boxes.
#pragma once

#include "data/survey.hpp"
#include "model/model.hpp"

namespace convoy::detail {

/// A detector's output is [N, 4 + classes, P, 1], over the points of a PointGrid.
struct PointPredictions {
  /// The first four channels are the centre's offset from the point, and the logarithms of the
  /// sides, both in strides.
  PointPredictions(const Tensor& output, Size2 frame);

  /// The top left and the bottom right corners, as x and y in the frame's pixels.
  Tensor near, far;
  Tensor logits;
};

/// Sums over a batch. The losses are these divided by `quality`, or by 1 if that is more.
struct BoxLosses {
  /// Quality focal loss, and twice the generalized IoU loss.
  Tensor classes, boxes;
  /// The IoU of each point that answers for a box.
  Tensor quality;
};

/// `truths` is [N, B, 6], with a TrueBoxRow for each.
BoxLosses box_losses(const Tensor& output, const Tensor& truths, Size2 frame);

/// Appends a TrueBoxRow for each box of a picture of this size, as it lies in the model's frame.
/// `places` gives each label's among the model's classes; a box without one is left out.
void add_true_boxes(std::vector<float>& rows, std::span<const LabelledBox> boxes, Size2 picture,
                    const Preprocessing& input, std::span<const int64_t> places);

}  // namespace convoy::detail
