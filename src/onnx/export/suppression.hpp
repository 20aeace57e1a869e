// Non-maximum suppression, as the end of an exported graph.
#pragma once

#include "onnx/export/rules.hpp"

namespace convoy::detail::onnx::exporting {

/// `proposals` is [N, 6, P, 1]: each point's left, top, right, bottom, score and class. Gives
/// [boxes, 7], with the sample before those six, of the points that reach their class's threshold,
/// are not empty, and have at most `most_iou` with each better one of their class that stays. The
/// samples are in order, and each one's best box is its first.
Name write_suppression(GraphBuilder& graph, const Name& proposals, int64_t points,
                       const std::vector<double>& thresholds, double most_iou);

}  // namespace convoy::detail::onnx::exporting
