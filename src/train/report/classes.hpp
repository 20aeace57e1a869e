// Which classes a model takes for which, and how well it does on each.
#pragma once

#include "train/evaluation.hpp"
#include "train/report/html.hpp"

namespace convoy::detail {

/// A few classes get their confusion matrix. Many get the most confused pairs, and the weakest
/// classes ahead of the whole list.
Html class_sections(const ClassScores& scores);
Html class_sections(const MaskScores& scores);

}  // namespace convoy::detail
