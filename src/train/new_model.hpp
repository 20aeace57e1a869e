#pragma once

#include "train/training_data.hpp"

namespace convoy::detail {

/// The model that a run starts with: `earlier`, or a new one whose preprocessing is measured on the
/// training samples. The recipe is one that `choose_recipe` gave.
Model prepare_model(const Recipe& recipe, const TrainingData& data,
                    const std::optional<Model>& earlier, bool gets_new_head, Device device);

/// `size` is that of the frame or, for a task that answers by pixel, of the patches.
Preprocessing measure_preprocessing(const SurveyedSamples& samples, Task task, Size2 size,
                                    std::optional<Fit> fit = {});

}  // namespace convoy::detail
