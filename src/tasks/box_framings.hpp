// The sizes at which a detector can learn some data.
#pragma once

#include "tasks/task.hpp"

namespace convoy::detail {

/// From the best to the cheapest. A frame is large enough to show the small objects. Where that
/// takes a large one, training sees it through a window that has room for the large objects.
std::vector<Framing> framings_for_boxes(const SurveyedSamples& train);

}  // namespace convoy::detail
