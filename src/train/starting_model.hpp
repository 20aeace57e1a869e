// The model that a run goes on from, and how it is fitted to other data.
#pragma once

#include "train/training_data.hpp"

namespace convoy::detail {

/// Its model, on the CPU, is that of `model`, if it names a file, or of `weights`, if those are a
/// ResNet's.
Past open_past(const Recipe& asked, Warnings& warnings);

/// Whether the model's last layer gives something else than the data has to teach.
bool needs_new_head(const Model& earlier, const TrainingData& data, const Settings& settings);

}  // namespace convoy::detail
