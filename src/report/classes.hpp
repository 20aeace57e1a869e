// Which classes a model takes for which, and how well it does on each.
#pragma once

#include "report/html.hpp"
#include "train/evaluation.hpp"

namespace convoy::detail {

/// A few classes get their whole confusion matrix. Many get the most confused pairs with their
/// part of the matrix, and the weakest classes ahead of the whole list.
Html class_sections(const ClassScores& scores);
Html class_sections(const MaskScores& scores);

}  // namespace convoy::detail
