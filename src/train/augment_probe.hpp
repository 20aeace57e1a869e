// Tells from the task and the training data which augmentations would change what a target means.
#pragma once

#include "train/training_data.hpp"

namespace convoy::detail {

/// The flips, shifts and crops of `wanted` under which the targets stay true.
Augmentation keeping_meaning(Augmentation wanted, const TrainingData& data, const Model& model);

}  // namespace convoy::detail
