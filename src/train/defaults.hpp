// The choices that a run makes for whatever the user has left open. They may improve between
// releases, so each ends up in the recipe that the model keeps.
#pragma once

#include "train/training_data.hpp"

namespace convoy::detail {

/// Adds the built-in recipe that suits the data, and chooses the size.
Recipe choose_recipe(const Recipe& asked, const TrainingData& data,
                     const std::optional<Model>& earlier);

/// Whether the classes differ enough in their counts to be balanced. They count samples or pixels.
bool is_skewed(const std::vector<int64_t>& counts, Task task);

/// Lengthens a run that is too short to learn, and guards one that sees its pictures very often.
void suit_to_length(Settings& settings, const Recipe& asked, const TrainingData& data,
                    int64_t steps_in_epoch, bool goes_on);

}  // namespace convoy::detail
