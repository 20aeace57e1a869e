// The choices that a run makes for whatever the user has left open. They may improve between
// releases, so each ends up in the recipe that the model keeps.
#pragma once

#include "train/training_data.hpp"

namespace convoy::detail {

/// Adds the built-in recipe that suits the data, and chooses the size.
Recipe choose_recipe(const Recipe& asked, const TrainingData& data,
                     const std::optional<Model>& earlier);

/// Settles what depends on how often the run sees its samples, and on what their targets mean: its
/// length, its augmentation, its label smoothing, and whether it keeps its best weights.
void suit_to_data(Settings& settings, const Recipe& asked, const TrainingData& data,
                  const Model& model, bool goes_on, const Communicator& ranks);

/// About how often the run sees each sample or, with patches, each pixel.
double passes_over(const TrainingData& data, const Settings& settings);

}  // namespace convoy::detail
