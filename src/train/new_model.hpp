#pragma once

#include "train/training_data.hpp"

namespace convoy::detail {

/// The model that a run starts with: `earlier`, or a new one whose preprocessing is measured on the
/// training samples. The recipe is one that `choose_recipe` gave.
Model prepare_model(const Recipe& recipe, const TrainingData& data,
                    const std::optional<Model>& earlier, Device device);

/// For pictures brought to `size` by `fit` or, without one, cut into patches of that size.
Preprocessing measure_preprocessing(const SurveyedSamples& samples, Size2 size,
                                    std::optional<Fit> fit, bool lightness = false);

}  // namespace convoy::detail
